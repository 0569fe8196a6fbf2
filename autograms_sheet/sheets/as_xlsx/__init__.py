"""`.xls`, `.xlsb` and `.ods` files, rewritten in memory as .xlsx, so that one reader serves them all."""
