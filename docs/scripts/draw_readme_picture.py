"""Redraws docs/images/sheet-and-chat.png from the `quote` sample and a real conversation with it.

It needs the dev extra, Chromium, LibreOffice and pdftoppm.
"""

import base64
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from openpyxl import load_workbook
from playwright.sync_api import Browser, expect, sync_playwright

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "sample_sheets" / "quote.xlsx"
# Words that the agent must have said, and the message that then answers them.
TALK = {
    "How many guests": "about 40, and the hot buffet please",
    "drinks too": "yes",
    "the date": "actually, make that 80 guests",
    "I have changed": "20 March",
    "How many miles": "12",
}
PAGE = """<body style="margin:0; font:600 17px sans-serif; color:#444">
<main style="display:inline-flex; gap:28px; padding:16px; background:white">
<div><p>You write the questions…</p>{flow}<p>…and your own formulas work out the price.</p>{quote}</div>
<div style="border:1px solid #bbb; border-radius:14px; overflow:hidden">{chat}</div></main>"""


def image(png: bytes, style: str) -> str:
    return (
        f'<img style="display:block; {style}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )


def tab(name: str, area: str, folder: Path, hidden: str = "", width: float = 0) -> bytes:
    """Part of a tab as LibreOffice prints it. With a `width` for column B, it shows the formulas there."""
    book = load_workbook(SAMPLE)
    sheet = book[name]
    for other in book.worksheets:
        if other is not sheet:
            book.remove(other)
    for column in hidden:
        sheet.column_dimensions[column].hidden = True
    if width:
        sheet.column_dimensions["B"].width = width
        for cell in sheet["B"]:
            if cell.data_type == "f":
                cell.data_type = "s"
    for row in sheet[area]:
        is_long = any(len(str(cell.value)) > 58 or "one of" in str(cell.value) for cell in row)
        sheet.row_dimensions[row[0].row].height = 33 if is_long else 18
    sheet.print_area = area
    sheet.print_options.headings = sheet.print_options.gridLines = True
    sheet.page_setup.orientation = "landscape"
    sheet.page_margins.left = sheet.page_margins.top = 0
    book.active = 0
    book.save(folder / "tab.xlsx")
    profile = f"-env:UserInstallation={(folder / 'office').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "pdf", "tab.xlsx"], cwd=folder, check=True
    )
    subprocess.run(["pdftoppm", "-png", "-r", "160", "-singlefile", "tab.pdf", "tab"], cwd=folder, check=True)
    return (folder / "tab.png").read_bytes()


def chat(browser: Browser, folder: Path) -> bytes:
    command = [sys.executable, "-m", "autograms_sheet", "serve", SAMPLE, "--port", "0", "--model", "local"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+/", line)))
            page = browser.new_page(viewport={"width": 430, "height": 740}, device_scale_factor=2)
            page.goto(address)
            for question, message in TALK.items():
                expect(page.get_by_text(question).last).to_be_visible(timeout=60_000)
                expect(page.locator(".send")).not_to_have_attribute("aria-disabled", "true")
                page.locator(".composer textarea").fill(message)
                page.keyboard.press("Enter")
            expect(page.get_by_text("That comes to").first).to_be_visible(timeout=30_000)
            page.wait_for_timeout(1000)
            return page.screenshot()
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        # Each tab is printed on a whole page, of which only the top left corner is shown.
        corner = "width:1400px; object-fit:none; object-position:0 0; zoom:.6"
        parts = {
            "flow": image(tab("Flow", "A1:G10", folder, hidden="ADE"), f"{corner}; height:510px"),
            "quote": image(tab("Quote", "A8:C16", folder, width=50), f"{corner}; height:400px"),
            "chat": image(chat(browser, folder), "width:380px"),
        }
        page = browser.new_page(viewport={"width": 1400, "height": 1000}, device_scale_factor=1.5)
        page.set_content(PAGE.format(**parts))
        page.locator("main").screenshot(path=ROOT / "docs" / "images" / "sheet-and-chat.png")


if __name__ == "__main__":
    main()
