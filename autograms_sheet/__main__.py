from autograms_sheet.cli import main

main()
