"""Seeded formulas over a seeded table, each as a workbook, a row and LibreOffice would have it.

A pattern's {holes} are filled with cells, constants or other patterns. LibreOffice 7 lacks Excel's newest
functions, so a pattern with ≡ gives it older functions that Microsoft documents to mean the same.

LibreOffice and Excel part ways in a few places, which are kept out of here and are tested against Microsoft's
documentation in tests/language/formula/: TRUE as a number, text that looks like a number in a range or a
criterion, dates before March 1900, the order of punctuation, a blank that is looked up,
the number of a year's last week, and which error is given.
"""

# ruff: noqa: E501
import random
import re
from datetime import date, time, timedelta
from typing import Any, NamedTuple

ROWS = 12
LETTERS = dict(
    zip(("name", "group", "qty", "price", "day", "at", "mixed", "step", "gap"), "ABCDEFGHI", strict=True)
)
NAMES = [
    *("Ann Lee", "bob", "O'Neil", "Zoë Ünal", "mary-jane smith", "  two  spaces ", "ACME ltd.", "x@y.org"),
    *("Flat 3b", "a,b,c", "Émile", 'say "hi"', "SW1A 1AA", "banana", "Straße", "東京 tower"),
]
GROUPS = ["North", "south", "East", "NORTH", "West end", "Rhône", "RHÔNE"]

NUMBERS = """
    ({n}+{n}) | ({n}-{n}) | {n}*{n} | {n}/{n} | {p}^{i} | -{p}^2 | {p}% | ({v}+1) | ABS({n}) | SIGN({n}) | INT({n})
    ROUND({n},{z}) | ROUNDUP({n},{z}) | ROUNDDOWN({n},{z}) | TRUNC({n}) | TRUNC({n},{z}) | MROUND({p},{m})
    ROUND({price}*{qty},1) | INT({price}*100) | ROUNDUP({price}*100,0) | ROUNDDOWN({price}*100,0)
    CEILING({p},{m}) | FLOOR({p},{m}) | CEILING.MATH({n},{m}) | FLOOR.MATH({n},{m}) | CEILING.MATH({n})
    FLOOR.MATH({n},{m},1) | EVEN({n}) | ODD({n}) | MOD({qty},{z}) | MOD({price},{i}) | QUOTIENT({n},{i})
    POWER({p},{z}) | SQRT({n}) | EXP({z}) | LN({n}) | LOG({p}) | LOG({p},{i}+1) | LOG10({p}) | PI()*{n} | FACT({i})
    SIN({price}) | COS({price}) | TAN({z}) | ASIN({r}) | ACOS({r}) | ATAN({n}) | ATAN2({p},{n}) | DEGREES({n}) | RADIANS({n})
    COMBIN({i}+5,{i}) | PERMUT({i}+5,{i}) | GCD({i}*6,{step}) | LCM({i},{step}) | N({v}) | VALUE({p}&"")
    VALUE({numeral}) | ({numeral}+0) | NUMBERVALUE("1.234,5",",",".") | CONVERT({p},"mi","km") | CONVERT({p},"C","F")
    SUM({R}) | SUM({n},{R},{v}) | AVERAGE({R}) | AVERAGE({n},{n}) | MIN({R}) | MAX({R}) | MIN({n},{n}) | MAX({n},{R},0)
    COUNT({A}) | COUNTA({A}) | COUNTBLANK({A}) | MEDIAN({R}) | PRODUCT({n},{[qty]}) | SUMSQ({R}) | GEOMEAN({[step]})
    STDEV({R}) | STDEV.S({R}) | STDEV.P({R}) | STDEVP({R}) | VAR({R}) | VAR.S({R}) | VAR.P({R}) | VARP({R})
    MODE(2,{i},{i},2,2) | MODE.SNGL(3,{i},3,3) | LARGE({R},{i}) | SMALL({R},{i}) | RANK({price},{[price]}) | RANK.EQ({qty},{[qty]},1)
    PERCENTILE({R},{r}) | PERCENTILE.INC({R},{r}) | QUARTILE({R},{q}) | QUARTILE.INC({R},{q}) | SUBTOTAL({sub},{R})
    CORREL({[qty]},{[price]}) | SLOPE({[price]},{[step]}) | INTERCEPT({[price]},{[step]}) | FORECAST({n},{[price]},{[step]})
    FORECAST.LINEAR({n},{[price]},{[step]}) | NORM.DIST({z},1,{i},TRUE) | NORMDIST({z},1,{i},FALSE) | NORM.INV({r},5,{i})
    NORMINV({r},5,{i}) | NORM.S.DIST({z},TRUE) | NORMSDIST({z}) | NORM.S.INV({r}) | NORMSINV({r})
    COUNTIF({test}) | COUNTIF({test}) | COUNTIFS({test},{test}) | SUMIF({test},{R}) | SUMIF({[qty]},{c})
    SUMIFS({R},{test}) | SUMIFS({R},{test},{test}) | AVERAGEIF({test},{R}) | AVERAGEIFS({R},{test},{test})
    MAXIFS({R},{test}) | MINIFS({R},{test},{test}) | SUMPRODUCT({R},{R}) | SUMPRODUCT(({[group]}={g})*{[price]})
    SUMPRODUCT(--({[qty]}>{n}),{[price]}) | SUMPRODUCT((MONTH({[day]})={i})*{[qty]}) | SUMPRODUCT(LEN({[name]}))
    SUMPRODUCT(ROUND({[price]}*{r},1)) | SUMPRODUCT(--ISNUMBER(SEARCH({s},{[name]}))) | SUMPRODUCT(1/COUNTIF({[group]},{[group]}))
    SUMPRODUCT(--(LEFT({[group]},1)="n")) | SUMPRODUCT(--ISBLANK({A})) | SUMPRODUCT(ABS({[qty]}))  | ROWS({A}) | COLUMNS({all})
    SUM(TRANSPOSE({[price]})) | INDEX({[price]},{i}) | INDEX({all},{i},4)
    MATCH({t},{[name]},0) | MATCH({g},{[group]},0) | MATCH({n},{[step]}) | MATCH({qty},{[qty]},0) | MATCH({w},{[group]},0)
    MATCH({n},{{90,40,5,-3}},-1) | VLOOKUP({name},{all},4,FALSE) | VLOOKUP({t},{all},3,0) | INDEX({[price]},MATCH({g},{[group]},0))
    LOOKUP({n},{[step]},{[price]}) | HLOOKUP(({n})+0,{{0,10,50;1,2,3}},2) | VLOOKUP(({n})+0,{{0,1;10,2;50,3}},2,TRUE)
    IF({b},{n},{n}) | IFERROR({n}/{v},-1) | IFNA(MATCH({g},{[name]},0),0) | IFNA(LEN(UPPER(VLOOKUP({t},{all},2,0))),{n}) | COUNT({n},{n}) | CHOOSE({i},{n},{n},{n}) | IFS({b},{n},{b},{n})
    SWITCH({g},"north",1,"rhône",3,"East",2,{n}) | LEN({t}) | LEN({n}*1) | FIND({s},{t}) | FIND({s},{t},{i}) | SEARCH({s},{t}) | SEARCH({w},{g})
    CODE({group}) | UNICODE({name}) | YEAR({d}) | MONTH({d}) | DAY({d}) | WEEKDAY({d}) | WEEKDAY({d},2) | WEEKDAY({d},3) | WEEKNUM({d})
    WEEKNUM({d},2) | ISOWEEKNUM({d}) | HOUR({h}) | MINUTE({h}) | SECOND({h}) | DAYS({d},{d}) | ({d}-{d}) | DAYS360({d},{d})
    DATEDIF({day},{d}+400,{unit}) | YEARFRAC({d},{d}) | YEARFRAC({d},{d},{q}) | NETWORKDAYS({d},{d}) | NETWORKDAYS({d},{d},{[day]})
    NETWORKDAYS.INTL({d},{d},7) | NETWORKDAYS.INTL({d},{d},"0010011",{[day]}) | ROUND(({h}-{h})*24,3)
    PMT({r}/12,{i}*12,{p}) | PMT({r},{i},-{p},{n},1) | PMT(0,{i},{p}) | FV({r}/12,{i}*12,-{p}) | FV({r},{i},{n},{n},1) | PV({r},{i},{n})
    NPER({r}/12,-{p}-100,1000) | RATE({i}*12,-100-{i},1000) | IPMT({r},{i},10,{p}) | PPMT({r},{i},10,{p}) | NPV({r},{R})
    IPMT({r},{i},10,{p},0,1) | PPMT({r},{i},10,{p},{n},1) | CUMIPMT({r},12,{p},1,{i},0) | CUMPRINC({r},12,{p},{i},8,1) | EFFECT({r},{i}) | NOMINAL({r},{i})
    IRR({{-100,30,40,50}})*{n} | XNPV({r},{{-100,60,70}},{{45000,45200,45500}}) | XIRR({{-100,60,70}},{{45000,45200,45500}})*{i}
    SLN({p}+50,10,{i}) | SYD({p}+50,10,8,{i}) | DB({p}+50,10,8,{i}) | DDB({p}+50,10,8,{i}) | RRI({i},{p},{p})
    XLOOKUP({g:1},{[group]},{[price]}) ≡ INDEX({[price]},MATCH({g:1},{[group]},0))
    XLOOKUP({qty:1}+{z:1},{[qty]},{[price]},{n:1}) ≡ IFNA(INDEX({[price]},MATCH({qty:1}+{z:1},{[qty]},0)),{n:1})
    XLOOKUP({p:1},{[step]},{[price]},0,-1) ≡ IFNA(LOOKUP({p:1},{[step]},{[price]}),0)
    XLOOKUP({p:1},{[step]},{[step]},0,1) ≡ MINIFS({[step]},{[step]},">="&{p:1})
    XLOOKUP({group:1},{[group]},{[step]},,0,-1) ≡ MAXIFS({[step]},{[group]},{group:1})
    XMATCH({g:1},{[group]}) ≡ MATCH({g:1},{[group]},0) | XMATCH({w:1},{[group]},2) ≡ MATCH({w:1},{[group]},0)
    SUM(FILTER({[price]},{[group]}={g:1},0)) ≡ SUMPRODUCT({[price]}*({[group]}={g:1}))
    ROWS(FILTER({all},({[group]}={group:1})*({[qty]}>-99))) ≡ COUNTIF({[group]},{group:1})
    INDEX(SORT({[price]}),{i:1}) ≡ SMALL({[price]},{i:1}) | INDEX(SORT({all},4,-1),{i:1},4) ≡ LARGE({[price]},{i:1})
    INDEX(SORTBY({[qty]},{[step]},-1),{i:1}) ≡ INDEX({[qty]},13-{i:1}) | SUM(SEQUENCE({i:1},1,{z:1},2)) ≡ {i:1}*({z:1}+{i:1}-1)
    COUNTA(UNIQUE({[group]}))+{i:1} ≡ SUMPRODUCT(1/COUNTIF({[group]},{[group]}))+{i:1} | LET(x,{n:1},y,x*2,x+y) ≡ ({n:1})*3
    SUM(TAKE({[step]},{i:1})) ≡ SUMIF({[step]},"<="&SMALL({[step]},{i:1})) | SUM(DROP({[step]},{i:1})) ≡ SUMIF({[step]},">"&SMALL({[step]},{i:1}))
    SUM(VSTACK({[qty]},{n:1})) ≡ SUM({[qty]},{n:1}) | SUM(HSTACK({[qty]},{R:1})) ≡ SUM({[qty]},{R:1})
    SUM(CHOOSECOLS({all},3)) ≡ SUM({[qty]}) | SUM(CHOOSEROWS({[price]},{i:1})) ≡ INDEX({[price]},{i:1})
"""
TEXTS = """
    {t}&{t} | {t}&{short} | ({price}*{qty})&"" | {day}&"" | {v}&"" | CONCATENATE({t}," ",{short}) | CONCAT({t},{short},{v}) | CONCAT({A})
    TEXTJOIN(", ",TRUE,{A}) | TEXTJOIN("-",FALSE,{t},{v},{short}) | LEFT({t}) | LEFT({t},{z}) | RIGHT({t},{i}) | RIGHT({short},2)
    MID({t},{i},{z}) | LOWER({t}) | UPPER({g}) | PROPER({t}) | TRIM({t}) | CLEAN({t}&CHAR(9)) | REPT({g},{z}) | T({v})
    SUBSTITUTE({t},{s},{g}) | SUBSTITUTE({t},{s},"",{i}) | REPLACE({t},{i},{i},{g}) | CHAR(64+{i}) | UNICHAR(900+{i}*10)
    TEXT({n},{digits}) | TEXT({n},{digits}) | TEXT({d},{days}) | TEXT({h},{hours}) | TEXT({name},"@") | FIXED({n},{z}) | FIXED({n},1,TRUE) | DOLLAR({p},{q})
    IF({b},{t},{t}) | INDEX({[name]},{i}) | VLOOKUP({name},{all},2,FALSE) | LOOKUP(({n})+0,{{0,10,50}},{{"low","mid","high"}})
    CHOOSE({i},"a","b","c","d") | SWITCH({i},1,"one",2,"two") | IFERROR(VLOOKUP({t},{all},2,0),"none") | IFS({b},"a",TRUE,"b")
    TEXTBEFORE({name:1},{s:1}) ≡ LEFT({name:1},FIND({s:1},{name:1})-1) | TEXTAFTER({name:1},{s:1}) ≡ MID({name:1},FIND({s:1},{name:1})+LEN({s:1}),99)
    TEXTJOIN("/",FALSE,TEXTSPLIT({name:1}," ")) ≡ SUBSTITUTE({name:1}," ","/")
"""
TRUTHS = """
    {n}>{n} | {n}<={n} | {t}={t} | {g}<>{g} | {g}<{g} | {v}="" | {v}=0 | {v}>{n} | {d}>={d} | {price:1}*3=ROUND({price:1}*3,2)
    {price:1}+0.1+0.2<=ROUND({price:1}+0.3,2) | {price:1}*1.1>=ROUND({price:1}*1.1,3) | AND({b},{b}) | OR({b},{b},{b}) | NOT({b}) | XOR({b},{b})
    AND({n},{b}) | IF({n},TRUE(),FALSE()) | ISBLANK({v}) | ISBLANK(INDEX({A},{i})) | ISNUMBER(INDEX({A},{i})) | ISNUMBER({v}) | ISTEXT({v}) | ISNONTEXT({v}) | ISLOGICAL({b}) | ISERROR({n}/{v})
    ISERR(1/{z}) | ISNA(MATCH({t},{[name]},0)) | ISNA(NA()) | ISEVEN({n}) | ISODD({n}) | EXACT({g},{g}) | ISNUMBER(SEARCH({s},{t}))
"""
DAYS = """
    DATE(2020+{i},{z}*4,{qty}) | EDATE({d},{qty}) | EOMONTH({d},{z}) | ({d}+{qty}) | WORKDAY({d},{qty}) | WORKDAY({d},{qty},{[day]})
    WORKDAY.INTL({d},{qty},11) | DATEVALUE(TEXT({d},"yyyy-mm-dd")) | MAX({[day]}) | MIN({d},{d}) | DATE(YEAR({d})+1,2,29)
    DATEVALUE("2024-03-0"&{i})
"""
HOURS = (
    """TIME({i}*3,{step},{step}) | TIMEVALUE("1"&{i}&":30") | TIMEVALUE({i}&":05 PM") | MOD({at}+{i}/24,1)"""
)
PATTERNS = {
    hole: [each.strip() for each in re.split(r" \| |\n", text) if each.strip()]
    for hole, text in {"n": NUMBERS, "t": TEXTS, "b": TRUTHS, "d": DAYS, "h": HOURS}.items()
}
# What a hole is filled with when it is not filled with another pattern.
PLAIN = {
    "n": "{qty}|{price}|{price}|{gap}|2.5|-2.5|0|1.005|2.675|1234.5678|-0.05|100|1/{z}",
    "p": "{step}|{price}|0.5|12|4.35|1999.99",
    "short": "{qty}|{price}|{price}*3|{price}*1.1|{qty}/8",
    "i": "1|2|3|4|5",
    "z": "-2|-1|0|0|1|2|3",
    "q": "0|1|2|3|4",
    "r": "0.035|0.05|0.125|0.5|0.9",
    "m": "0.05|0.1|0.25|1|5|12",
    "sub": "1|2|4|5|9|109",
    "t": '{name}|{name}|{group}|""|"ann lee"|"Hello, World"|MID("abc",{z},2)',
    "g": '{group}|{group}|"north"|"SOUTH"|"rhÔne"|"nowhere"|REPT("x",{z})',
    "s": '"a"|"n"|" "|"an"|"L"|"é"|"Ô"|","',
    "w": '"n*"|"*th"|"?ast"|"*end*"|"z*"|"*Ô*"',
    "numeral": '"12"|" 3.5 "|"1,200"|"15%"|"$4.50"|"1e3"|"-7"|"abc"|"2024-02-29"|"9:30"',
    "v": "{mixed}|{gap}",
    "b": '{qty}>3|{price}<50|{group}="north"',
    "d": "{day}|{day}|DATE(2024,2,29)|DATE(2025,11,30)",
    "h": "{at}",
    "unit": '"d"|"m"|"y"|"ym"',
    "digits": '"0"|"0.00"|"#,##0"|"#,##0.00"|"0%"|"0.0%"|"$#,##0.00"|"000"|"0.00E+00"|"#,##0.00;(#,##0.00)"|"0.0 ""kg"""|"0.0#"'
    '|"0 "|"£0;-£0;""free"""|"0.0,""k"""',
    "days": '"yyyy-mm-dd"|"dd/mm/yyyy"|"d mmm yy"|"dddd"|"ddd d mmmm"|"mmm-yy"|"m/d/yyyy"',
    "hours": '"hh:mm"|"h:mm AM/PM"|"hh:mm:ss"|"[h]:mm"',
    "R": "{[qty]}|{[price]}|{[gap]}|{[mixed]}",
    "A": "{[name]}|{[mixed]}|{[gap]}|{[qty]}",
    "c": '{qty}|">3"|"<=0"|"<>2"|">"&{qty}|"<"&{price}*3|"="&{qty}',
    "test": '{[group]},{g}|{[group]},{w}|{[group]},"<>"&{g}|{[qty]},{c}|{[qty]},{c}|{[price]},">="&{price}|{[price]},{price}'
    '|{[day]},">"&{d}|{[day]},{day}|{[mixed]},"<>"|{[mixed]},""|{[name]},"?*"|{[gap]},{c}|{[name]},"*"&{s}&"*"',
}
_HOLE = re.compile(r"\{\{|\}\}|\{([\w\[\]]+)(:1)?\}")


class Case(NamedTuple):
    """`for_row` has variables and `Data[column]` where `for_cell` has cells and ranges."""

    for_cell: str
    for_row: str
    for_peer: str


def seeded_table(chance: random.Random) -> list[dict[str, Any]]:
    steps = sorted(chance.sample(range(1, 120), ROWS))
    return [
        {
            "name": name,
            "group": chance.choice(GROUPS),
            "qty": chance.randint(-4, 12),
            "price": chance.randint(1, 2000) * chance.choice((1, 5)) / 100,
            "day": date(2023, 12, 1) + timedelta(chance.randint(0, 500)),
            "at": time(chance.randint(0, 23), chance.choice((0, 15, 30, 59)), chance.choice((0, 0, 45))),
            "mixed": chance.choice((None, "tbc", 0, 7, 2.5, -1)),
            "step": step,
            "gap": chance.choice((None, 1, 2, 3.5, 40)),
        }
        for name, step in zip(chance.sample(NAMES, ROWS), steps, strict=True)
    ]


def _filled(pattern: str, chance: random.Random, depth: int) -> str:
    """Cells and ranges are left as ‹qty3› and ‹qty›. Holes marked :1 are filled alike."""
    alike: dict[str, str] = {}

    def fill(match: re.Match[str]) -> str:
        if not (hole := match[1]):
            return match[0][0]
        if hole in LETTERS:
            text = f"‹{hole}{chance.randint(1, ROWS)}›"
        elif hole not in PLAIN:
            text = f"‹{hole.strip('[]')}›"
        elif depth and hole in PATTERNS and chance.random() < 0.3:
            inner = chance.choice([each for each in PATTERNS[hole] if "≡" not in each])
            text = f"({_filled(inner, chance, depth - 1)})"
        else:
            text = _filled(chance.choice(PLAIN[hole].split("|")), chance, 0)
        return alike.setdefault(hole, text) if match[2] else text

    return _HOLE.sub(fill, pattern)


def _for_cell(text: str) -> str:
    def place(match: re.Match[str]) -> str:
        if match[2]:
            return f"Data!{LETTERS[match[1]]}{int(match[2]) + 1}"
        return f"Data!{LETTERS.get(match[1], 'A')}2:{LETTERS.get(match[1], 'I')}{ROWS + 1}"

    return re.sub(r"‹([a-z]+)(\d*)›", place, text)


def _for_row(text: str) -> str:
    return re.sub(r"‹([a-z]+)›", r"Data[\1]", re.sub(r"‹(\w+\d)›", r"\1", text).replace("‹all›", "Data"))


def seeded_cases(chance: random.Random, count: int) -> list[Case]:
    """Every pattern has its turn before any has another."""
    patterns = [pattern for each in PATTERNS.values() for pattern in each]
    chance.shuffle(patterns)
    cases = []
    for number in range(count):
        ours, _, peers = _filled(patterns[number % len(patterns)], chance, 2).partition(" ≡ ")
        cases.append(Case(_for_cell(ours), _for_row(ours), _for_cell(peers or ours)))
    return cases
