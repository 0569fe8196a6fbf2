"""Five calculators of the kind that people keep, and a large one. Each is made with the answers typed in."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time, timedelta
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

Answers = dict[str, Any]

# A workbook stores the functions that came after Excel 2007 with a prefix.
_NEWER = r"CONCAT|TEXTJOIN|IFS|SWITCH|M..IFS|IFNA|XOR|DAYS|ISOWEEKNUM|UNI(?:CHAR|CODE)|NUMBERVALUE|RRI"


class Kind(NamedTuple):
    answers: Callable[[random.Random], Answers]
    fill: Callable[[Workbook], None]


def as_stored(formula: str) -> str:
    return re.sub(rf"\b({_NEWER}|[A-Z]+\.(?!INTL)[A-Z.]+)\(", r"_xlfn.\1(", formula)


def _tab(book: Workbook, title: str, rows: Iterable[Sequence[Any]], **names: str) -> None:
    tab = book.create_sheet(title)
    for row in rows:
        tab.append([as_stored(cell) if isinstance(cell, str) else cell for cell in row])
    for name, cells in names.items():
        book.defined_names[name] = DefinedName(name, attr_text=f"'{title}'!{cells}")


def _named(book: Workbook, title: str, **cells: Any) -> None:
    """A column of labels, and beside it a column of named cells."""
    _tab(book, title, cells.items(), **{name: f"$B${row}" for row, name in enumerate(cells, 1)})


def made(kind: Kind, answers: Answers) -> Workbook:
    book = Workbook()
    book.remove(book.active)
    _named(book, "Your answers", **answers)
    kind.fill(book)
    return book


def _day(chance: random.Random) -> date:
    return date(2027, 1, 1) + timedelta(chance.randint(0, 700))


def _mortgage(book: Workbook) -> None:
    rows = [["Month", "Due", "Opening", "Interest", "Paid", "Closing"]]
    for row in range(2, 362):
        opening = "=loan" if row == 2 else f"=F{row - 1}"
        sums = [
            f"=ROUND(C{row}*interest/12,2)",
            f"=MIN(C{row}+D{row},monthly+extra)",
            f"=ROUND(C{row}+D{row}-E{row},2)",
        ]
        rows.append(["=ROW()-1", f"=EDATE(first_due,A{row}-1)", opening, *sums])
    _tab(book, "Schedule", rows)
    _named(
        book,
        "Results",
        loan="=price-deposit",
        interest="=LOOKUP(loan/price,{0,0.6,0.75,0.9},{0.039,0.0425,0.0465,0.054})",
        monthly="=ROUNDUP(-PMT(interest/12,term*12,loan),2)",
        payments='=COUNTIF(Schedule!E:E,">0")',
        paid_off="=INDEX(Schedule!B2:B361,payments)",
        total_interest="=SUM(Schedule!D:D)",
        five_years="=SUM(OFFSET(Schedule!D2,0,0,MIN(60,payments),1))",
        first_year="=-CUMIPMT(interest/12,term*12,loan,1,12,0)",
        summary='="You pay "&TEXT(monthly,"£#,##0.00")&" until "&TEXT(paid_off,"mmmm yyyy")&"."',
    )


def _payroll(book: Workbook) -> None:
    bands = [(0, 0), (12570, 0.2), (50270, 0.4), (125140, 0.45)]
    rows = [
        [*band, f"=B{row}-N(B{row - 1})", f"=MAX(0,taxable-A{row})*C{row}"]
        for row, band in enumerate(bands, 2)
    ]
    _tab(book, "Tax bands", [["From", "Rate", "Step", "Tax"], *rows], starts="$A$2:$A$5", steps="$C$2:$C$5")
    _named(
        book,
        "Results",
        hours="=MOD(finish-begin,1)*24-IF(MOD(finish-begin,1)>TIME(6,0,0),0.5,0)",
        shifts="=NETWORKDAYS(joined,DATE(YEAR(joined),12,31))",
        gross="=ROUND(hours*wage*260,2)",
        taxable="=gross*(1-pension)",
        income_tax="=SUMPRODUCT((taxable>starts)*(taxable-starts)*steps)",
        agrees="=ROUND(income_tax-SUM('Tax bands'!D2:D5),6)=0",
        top_rate="=VLOOKUP(taxable,'Tax bands'!A2:B5,2)",
        student_loan='=FLOOR(SWITCH(plan,"Plan 1",MAX(0,gross-24990),"Plan 2",MAX(0,gross-27295),0)*9%/12,1)',
        take_home="=ROUNDDOWN((taxable-income_tax)/12-student_loan,2)",
        holiday="=CEILING(28*shifts/260,0.5)",
    )


def _shipping(book: Workbook) -> None:
    zones = ["UK", "Europe", "World"]
    prices = [
        [weight, *(round(3.2 + weight * step, 2) for step in (0.85, 2.1, 4.35))]
        for weight in (0, 1, 2, 5, 10, 20)
    ]
    _tab(book, "Rates", [["kg", *zones], *prices])
    rows = [("France", "Europe", 3), ("Japan", "World", 8), ("Wales", "UK", 1), ("Peru", "World", 11)]
    own_row = "=WORKDAY(sent,Countries[[#This Row],[Days]])"
    _tab(book, "Places", [["Country", "Zone", "Days", "Arrives"], *([*row, own_row] for row in rows)])
    book["Places"].add_table(Table(displayName="Countries", ref="A1:D5"))
    _named(
        book,
        "Results",
        zone='=IFERROR(INDEX(Countries[Zone],MATCH(TRIM(country),Countries[Country],0)),"World")',
        charged="=CEILING(MAX(weight,side^3/5000),0.1)",
        base="=INDEX(Rates!B2:D7,MATCH(charged,Rates!A2:A7),MATCH(zone,Rates!B1:D1,0))",
        cover="=IF(insured,MAX(2.5,base*7.5%),0)",
        postage="=MROUND(base+cover,0.05)",
        arrives='=IFNA(TEXT(VLOOKUP(TRIM(country),Countries[[Country]:[Arrives]],4,0),"ddd d mmm"),"ask")',
        slowest='=MAXIFS(Countries[Days],Countries[Zone],zone)&" days at most"',
    )


def _eligibility(book: Workbook) -> None:
    tests = [
        ("Adult", "=age>=18", 0),
        ("Low income", "=income/people<=HLOOKUP(MIN(people,4),{1,2,3,4;18000,13500,11000,9500},2,FALSE)", 40),
        ("Local", '=OR(UPPER(LEFT(postcode,2))={"SW","SE","N1"})', 25),
        ("Older", "=age>=66", 20),
        ("Large home", "=AND(people>3,NOT(ISBLANK(income)))", 15),
    ]
    rows = [[*test, f"=B{row}*C{row}"] for row, test in enumerate(tests, 2)]
    _tab(book, "Points", [["Test", "Met", "Worth", "Given"], *rows])
    _named(
        book,
        "Results",
        age='=DATEDIF(born,DATE(2027,4,6),"y")',
        points="=SUM(Points!D2:D6)",
        band='=IFS(NOT(Points!B2),"none",points>=65,"full",points>=40,"part",TRUE,"none")',
        award='=CHOOSE(MATCH(band,{"none","part","full"},0),0,350,900)*(1+0.1*(people-1))',
        reasons=None,
        best=None,
    )
    reasons = as_stored('=TEXTJOIN(", ",TRUE,IF(Points!D2:D6>0,LOWER(Points!A2:A6),""))')
    book["Results"]["B5"] = ArrayFormula("B5", reasons)
    book["Results"]["B6"] = ArrayFormula("B6:B8", "=LARGE(Points!D2:D6,{1;2;3})")
    book["Results"]["C6"] = "=SUM(B6:B8)+B7"


def _catering(book: Workbook) -> None:
    dishes = [("Soup", "basic", 4.35, 1), ("Pie", "basic", 8.9, 1), ("Salmon", "deluxe", 14.15, 1)]
    dishes += [("Cake", "any", 21.5, 8), ("Wine", "deluxe", 17.99, 3), ("Bread", "any", 1.1, 3)]
    sums = ['=IF(OR(B{0}="any",B{0}=menu),ROUNDUP(guests/serves,0),0)', "=each*E{0}", "=SUM(F$2:F{0})"]
    rows = [[*dish, *(each.format(row) for each in sums)] for row, dish in enumerate(dishes, 2)]
    _tab(
        book,
        "Menu",
        [["Dish", "Menu", "Each", "Serves", "Units", "Cost", "So far"], *rows],
        each="$C$2:$C$7",
        serves="$D$2:$D$7",
    )
    book.defined_names["vat"] = DefinedName("vat", attr_text="0.2")
    _named(
        book,
        "Results",
        food='=SUMIF(Menu!B:B,menu,Menu!F:F)+SUMIFS(Menu!F:F,Menu!B:B,"any")',
        again='=SUMPRODUCT((Menu!B2:B99<>"")*Menu!F2:F99)',
        staff="=MAX(2,EVEN(guests/15))*5*IF(WEEKDAY(event,2)>5,18.75,14.5)",
        discount="=-food*LOOKUP(guests,{0,50,120},{0,0.05,0.125})",
        total="=ROUND((food+staff+discount)*(1+vat),2)",
        per_guest="=total/guests",
        over='=">"&per_guest',
        dearer="=COUNTIF(each,over)",
        deposit_by="=WORKDAY(EOMONTH(event,-2)+1,-1)",
    )


def _projection(book: Workbook) -> None:
    """5,000 formulas, every one of which depends on the answers."""
    sums = ["=ROUND(saving*(1+growth/12)^ROW(),2)", "=(E{1}+A{0})*growth/12", "=IF(B{0}>saving,B{0}*0.2,0)"]
    sums += ["=E{1}*VLOOKUP(E{1},Fees!$A$1:$B$3,2)/12", "=E{1}+A{0}+B{0}-C{0}-D{0}"]
    _tab(book, "Months", [[0] * 5, *([each.format(row, row - 1) for each in sums] for row in range(2, 1002))])
    _tab(book, "Fees", [(0, 0.01), (50_000, 0.007), (250_000, 0.004)])
    _named(book, "Results", pot="=Months!E1001")


CALCULATORS = {
    "mortgage": Kind(
        lambda c: {
            "price": c.randint(150, 600) * 1000,
            "deposit": c.randint(10, 140) * 1000,
            "term": c.randint(5, 30),
            "extra": c.choice((0, 50, 212.5)),
            "first_due": _day(c),
        },
        _mortgage,
    ),
    "payroll": Kind(
        lambda c: {
            "wage": c.randint(1100, 9000) / 100,
            "begin": time(c.randint(5, 22), 30),
            "finish": time(c.randint(0, 23)),
            "pension": c.choice((0, 0.05, 0.08)),
            "plan": c.choice(("Plan 1", "Plan 2", "none")),
            "joined": _day(c),
        },
        _payroll,
    ),
    "shipping": Kind(
        lambda c: {
            "country": c.choice(("france", "Japan ", "WALES", "Chad")),
            "weight": c.randint(1, 250) / 10,
            "side": c.randint(5, 45),
            "insured": c.random() < 0.5,
            "sent": _day(c),
        },
        _shipping,
    ),
    "eligibility": Kind(
        lambda c: {
            "born": _day(c) - timedelta(c.randint(12, 85) * 365),
            "income": c.randint(5, 60) * 1000,
            "people": c.randint(1, 6),
            "postcode": c.choice(("sw9 8aa", "N1 4QT", "LS2 7EW")),
        },
        _eligibility,
    ),
    "catering": Kind(
        lambda c: {"guests": c.randint(8, 200), "menu": c.choice(("basic", "Deluxe")), "event": _day(c)},
        _catering,
    ),
}
LARGE = Kind(lambda c: {"saving": c.randint(50, 500), "growth": c.randint(10, 60) / 1000}, _projection)
