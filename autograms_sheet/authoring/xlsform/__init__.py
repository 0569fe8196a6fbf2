"""XLSForms (xlsform.org) to sheets: `form` reads one, `flow` writes its rows, and `sheet` does both."""
