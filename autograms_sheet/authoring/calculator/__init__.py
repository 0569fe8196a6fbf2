"""`new --from`: an agent drafted around a workbook that already works something out."""
