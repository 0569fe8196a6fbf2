"""The functions that a formula can use, what each takes, and those that are refused."""

from typing import NamedTuple

from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import closest, counted

# Arguments are required/optional/repeated. One value: n a number, t text, v anything, k what is looked up,
# c a criterion. Many values: r a range or an array, j texts to join. x is passed on as it is.
_SIGNATURES = {
    "": "FALSE NA NOW PI RAND TODAY TRUE",
    "n": """ABS ACOS ASIN ATAN CHAR COS DAY DEGREES EVEN EXP FACT HOUR INT ISEVEN ISODD ISOWEEKNUM LN LOG10
        MINUTE MONTH NORM.S.INV NORMSDIST NORMSINV ODD RADIANS SECOND SIGN SIN SQRT TAN UNICHAR YEAR""",
    "n/n": "DOLLAR LOG TRUNC WEEKDAY WEEKNUM",
    "n/nn": "CEILING.MATH FIXED FLOOR.MATH",
    "nn": """ATAN2 CEILING COMBIN DAYS EDATE EFFECT EOMONTH FLOOR MOD MROUND NOMINAL NORM.S.DIST PERMUT POWER
        QUOTIENT RANDBETWEEN ROUND ROUNDDOWN ROUNDUP""",
    "nn/n": "DAYS360 YEARFRAC",
    "nn/r": "NETWORKDAYS WORKDAY",
    "nn/vr": "NETWORKDAYS.INTL WORKDAY.INTL",
    "nnn": "DATE NORM.INV NORMINV RRI SLN TIME",
    "nnnn": "NORM.DIST NORMDIST SYD",
    "nnn/nn": "FV NPER PMT PV",
    "nnn/nnn": "RATE",
    "nnnn/n": "DB DDB",
    "nnnn/nn": "IPMT PPMT",
    "nnnnnn": "CUMIPMT CUMPRINC",
    "nnt": "DATEDIF",
    "ntt": "CONVERT",
    "n/nnn": "SEQUENCE",
    "nr//r": "NPV SUBTOTAL",
    "nrr": "FORECAST FORECAST.LINEAR XNPV",
    "nr/n": "RANK RANK.EQ",
    "t": "CLEAN CODE DATEVALUE LEN LOWER PROPER TIMEVALUE TRIM UNICODE UPPER",
    "t/n": "LEFT RIGHT",
    "t/tt": "NUMBERVALUE",
    "t//t": "CONCATENATE",
    "tn": "REPT",
    "tnn": "MID",
    "tnnt": "REPLACE",
    "tt": "EXACT",
    "tt/n": "FIND",
    "kt/n": "SEARCH",
    "ttt/n": "SUBSTITUTE",
    "tx/nnnx": "TEXTAFTER TEXTBEFORE",
    "tx/xnnx": "TEXTSPLIT",
    "j//j": "CONCAT",
    "tnj//j": "TEXTJOIN",
    "v": "ISBLANK ISERR ISERROR ISLOGICAL ISNA ISNONTEXT ISNUMBER ISTEXT N NOT T VALUE",
    "vt": "TEXT",
    "r": "COLUMNS COUNTBLANK ROWS TRANSPOSE",
    "/r": "COLUMN ROW",
    "r//r": """AND AVERAGE COUNT COUNTA GCD GEOMEAN HSTACK LCM MAX MEDIAN MIN MODE MODE.SNGL OR PRODUCT STDEV
        STDEV.P STDEV.S STDEVP SUM SUMPRODUCT SUMSQ VAR VAR.P VAR.S VARP VSTACK XOR""",
    "rr": "CORREL INTERCEPT SLOPE",
    "rr/n": "XIRR",
    "r/n": "IRR",
    "rn": "LARGE PERCENTILE PERCENTILE.INC QUARTILE QUARTILE.INC SMALL",
    "rn/n": "DROP INDEX TAKE",
    "rn//n": "CHOOSECOLS CHOOSEROWS",
    "r/nn": "UNIQUE",
    "r/xxn": "SORT",
    "rr//x": "SORTBY",
    "rr/x": "FILTER",
    "rnn/nn": "OFFSET",
    "rc": "COUNTIF",
    "rc/r": "AVERAGEIF SUMIF",
    "rc//rc": "COUNTIFS",
    "rrc//rc": "AVERAGEIFS MAXIFS MINIFS SUMIFS",
    "kr/n": "MATCH",
    "kr/nn": "XMATCH",
    "kr/r": "LOOKUP",
    "krn/n": "HLOOKUP VLOOKUP",
    "krr/xnn": "XLOOKUP",
    "xx": "IFERROR IFNA",
    "xx/x": "IF",
    "xx//xx": "IFS",
    "xx//x": "CHOOSE",
    "vvx//x": "SWITCH",
    "xxx//xx": "LET",
}


class Signature(NamedTuple):
    required: str
    optional: str = ""
    repeated: str = ""

    def takes(self, position: int) -> str:
        fixed = self.required + self.optional
        if position < len(fixed):
            return fixed[position]
        return self.repeated[(position - len(fixed)) % len(self.repeated)]


FUNCTIONS = {
    name: Signature(*letters.split("/")) for letters, names in _SIGNATURES.items() for name in names.split()
}

_REASONS = {
    "reaches outside the workbook, which no formula here may do. Use a tool row": """CALL CELL DDE FILTERXML
        GOOGLEFINANCE GOOGLETRANSLATE IMAGE IMPORTDATA IMPORTFEED IMPORTHTML IMPORTRANGE IMPORTXML INFO PY RTD
        STOCKHISTORY TRANSLATE WEBSERVICE""",
    "would let a user's text choose which cells are read. Use INDEX, CHOOSE or XLOOKUP": "INDIRECT",
    "cannot be worked out here. Fill a column with the formula, or use LET": """BYCOL BYROW LAMBDA MAKEARRAY
        MAP REDUCE SCAN""",
    "cannot be worked out here. Use FILTER, SUMIFS or COUNTIFS": """AGGREGATE GETPIVOTDATA GROUPBY PIVOTBY
        QUERY""",
    "cannot be worked out here. Use SUMPRODUCT": "MMULT",
    "cannot be worked out here. Use SEARCH, TEXTBEFORE, TEXTAFTER or SUBSTITUTE": """REGEXEXTRACT REGEXMATCH
        REGEXREPLACE REGEXTEST""",
}
# Each reason completes a sentence that begins with the function's name.
REFUSED = {name: reason for reason, names in _REASONS.items() for name in names.split()}


def check_call(name: str, given: int) -> None:
    if name in REFUSED:
        raise CellFault(f"{name} {REFUSED[name]}.", "unsupported-function")
    if name not in FUNCTIONS:
        near = closest(name, FUNCTIONS)
        hint = f"Did you mean {near}?" if near else "Functions go by their English names."
        raise CellFault(f"{name} is not a function that can be used here. {hint}", "unsupported-function")
    required, optional, repeated = map(len, FUNCTIONS[name])
    if given < required or (not repeated and given > required + optional):
        wanted = counted(required + optional, "argument")
        wanted = f"at least {wanted}" if repeated else f"{required} to {wanted}" if optional else wanted
        raise CellFault(f"{name} takes {wanted}, but has {given} here. Check its commas and brackets.")
    if repeated and (given - required) % repeated:
        raise CellFault(f"{name} takes arguments in pairs, and one is missing here. Check its commas.")
