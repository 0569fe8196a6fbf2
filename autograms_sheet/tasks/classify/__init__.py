"""Works out what a message means for the sheet: which branch it takes, and which answers it gives."""
