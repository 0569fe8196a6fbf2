"""Everyday words for amounts, days and times that CLDR and dateparser lack. They are model-translated.

Each entry is `meaning: word, word`. A meaning in capitals cannot be mistaken for something the user typed.
"""

AMOUNTS = {
    "en": "HALF: half; QUARTER: quarter, quarters; DOZEN: dozen, dozens; -: negative, minus",
    "ar": "HALF: نصف, نص; AND HALF: ونصف, ونص, والنصف; QUARTER: ربع; AND QUARTER: وربع; -: سالب",
    "de": "HALF: halb, halbe, halbes, einhalb; QUARTER: viertel; 3 QUARTER: dreiviertel; DOZEN: dutzend;"
    "1 AND HALF: anderthalb; THIRD: drittel",
    "es": "HALF: medio, media; THIRD: tercio, tercios; DOZEN: docena, docenas",
    "fr": "HALF: demi, demie; THIRD: tiers; QUARTER: quart, quarts; DOZEN: douzaine, douzaines",
    "hi": "HALF: आधा, आधी; 1 AND HALF: डेढ़; 2 AND HALF: ढाई; DOZEN: दर्जन",
    "it": "HALF: mezzo, mezza; DOZEN: dozzina, dozzine",
    "nl": "HALF: halve; QUARTER: kwart; 3 QUARTER: driekwart; DOZEN: dozijn, dozijnen;"
    "1 AND HALF: anderhalf, anderhalve",
    "pt": "HALF: meio; HALF DOZEN: meia dúzia; DOZEN: dúzia, dúzias",  # "meia" is also 6
    "zh": "HALF: 半, 一半; AND HALF: 个半",
}

DAYS = {
    "en": "september: sept; tuesday: tues; wednesday: weds; thursday: thur, thurs;"
    "in 0 day: today, tonight, this morning, this afternoon, this evening;"
    "in 1 day: tomorrow, tommorow, tomorow, tommorrow, tmrw; in 2 day: day after tomorrow;"
    "1 day ago: yesterday; 2 day ago: day before yesterday; next: next, coming, this coming;"
    "1 day: a day; 1 week: a week; 2 week: a fortnight; 1 month: a month; 1 year: a year;"
    "day: days; week: weeks; month: months; year: years",
    "ar": "next: القادم, القادمة, المقبل, المقبلة, الجاي; last: الماضي, الماضية; this: هذا, هذه; in: بعد;"
    "ago: قبل; in 1 day: غد, الغد, بكرة, بكرا; in 2 day: بعد غد, بعد غدا, بعد الغد, بعد بكرة;"
    "2 day ago: أول أمس; 2 day: يومين; 2 week: أسبوعين; 2 month: شهرين; week: أسابيع; month: أشهر, شهور;"
    "in 1 week: بعد أسبوع; in 1 month: بعد شهر",
    "de": "next: nächsten, nächster, nächste, kommenden, kommender, kommende; this: diesen, dieser, diese;"
    "last: letzten, letzter, letzte, vergangenen; in 0 day: heute morgen; morning: früh;"
    "evening: abend; afternoon: nachmittag; in 2 day: uebermorgen; march: maerz; next: naechsten, naechste",
    "es": "next: próximo, próxima, que viene; this: este, esta; last: pasado, pasada; in: dentro de;"
    "in 2 day: pasado mañana; 2 day ago: antier, antes de ayer; morning: la mañana;"
    "in 0 day: esta mañana, esta tarde, esta noche",
    "fr": "next: prochain, prochaine; this: ce, cette; last: dernier, dernière; in 2 day: après demain;"
    "2 day ago: avant hier; in 0 day: ce matin, cet après-midi, ce soir",
    "hi": "next: अगले, अगला; this: इस; last: पिछले, पिछला; HENCE: बाद, में; week: हफ्ते, हफ्ता;"
    "EITHER 2: परसों; th: तारीख; february: फरवरी; september: सितम्बर; thursday: बृहस्पतिवार",
    "it": "next: prossimo, prossima; this: questo, questa; last: scorso, scorsa; in: tra, fra;"
    "in 2 day: dopodomani, dopo domani; in 0 day: stasera",
    "ja": "next week: 来週, 来週の; this week: 今週, 今週の; last week: 先週, 先週の; HENCE: 後;"
    "in 1 day: あした",
    "nl": "next: volgende, aanstaande, komende; this: deze; last: vorige, afgelopen; in: over",
    "pt": "next: próximo, próxima, que vem; this: este, esta, neste, nesta; last: passado, passada;"
    "in: daqui a, dentro de; in 2 day: depois de amanhã; 2 day ago: antes de ontem",
    "zh": "next week: 下, 下个; this week: 这, 这个, 本; last week: 上, 上个; HENCE: 后, 以后, 之后, 後;"
    "week: 个星期; sunday: 周天, 星期天, 礼拜天; in 0 day: 今晚",
}

_HALF_TO = "HALFTO: halv; QUARTER: kvart; PAST: over, över; AT: kl, klokken, klokka, klockan"
TIMES = {
    "en": "NOON: noon, midday; MIDNIGHT: midnight; QUARTER: quarter, a quarter; PAST: past, after;"
    "morning: in the morning, this morning; afternoon: in the afternoon, this afternoon;"
    "evening: in the evening, this evening; night: at night, in the night, tonight;"
    "AT: at, around, about, circa; min: mins, minute, minutes; h: hrs; oclock: o'clock, o clock",
    "ar": "AT: الساعة, في, عند; PLUS 30: والنصف, ونصف, ونص; PLUS 15: والربع, وربع; PLUS 20: والثلث, وثلث;"
    "MINUS: إلا; QUARTER: ربع, ربعا, الربع; min: دقيقة, دقائق; morning: الصبح; afternoon: عصرا, العصر, الظهر;"
    "evening: في المساء; night: بالليل, في الليل; MIDNIGHT: منتصف الليل; am: ص",
    "da": f"{_HALF_TO}; TO: i",
    "de": "HALFTO: halb; QUARTER: viertel; PAST: nach; TO: vor; AT: um, gegen; h: uhr; min: minuten;"
    "NOON: mittag; morning: früh, frühmorgens, am morgen, in der früh, am vormittag;"
    "afternoon: am nachmittag; evening: am abend, heute abend; night: in der nacht",
    "es": "PLUS 30: y media; QUARTER: cuarto, un cuarto; MINUS: menos; FOR: para las, para la; min: minutos;"
    "AT: a las, a la, las, la, al, a, sobre las; h: hora, horas, hs; oclock: en punto; NOON: mediodía;"
    "MIDNIGHT: medianoche; am: de la madrugada; morning: por la mañana, esta mañana;"
    "afternoon: por la tarde, esta tarde, del mediodía; night: por la noche, esta noche",
    "fi": "HALFTO: puoli; AT: klo, kello",
    "fr": "PLUS 30: et demie, et demi; QUARTER: quart, le quart; MINUS: moins; AT: à, vers; h: heure, heures;"
    "morning: matin, le matin, ce matin; afternoon: après-midi, l'après-midi;"
    "evening: soir, le soir, ce soir",
    "hi": "30 PAST: साढ़े; 15 PAST: सवा; 15 TO: पौने; 30 PAST 1: डेढ़; 30 PAST 2: ढाई; oclock: बजे, बजकर;"
    "min: मिनट; AT: को, के, में",
    "it": "PLUS 30: e mezza, e mezzo; QUARTER: un quarto; MINUS: meno; AT: alle, le, ore, a, all', verso le;"
    "morning: del mattino, la mattina; evening: la sera, stasera",
    "ja": "oclock: 時; PLUS 30: 半; min: 分",
    "ko": "oclock: 시; PLUS 30: 반; min: 분",
    "nb": f"{_HALF_TO}; TO: på",
    "nl": "HALFTO: half; QUARTER: kwart; PAST: over; TO: voor; AT: om, rond; h: uur, u; morning: 's morgens;"
    "evening: vanavond",
    "no": f"{_HALF_TO}; TO: på",
    "pt": "PLUS 30: e meia; MINUS: menos; FOR: para as, para a, pras; AT: às, ao, à; h: hora, horas, hs;"
    "min: minutos; NOON: meio dia; MIDNIGHT: meia noite; am: da madrugada; morning: de manhã;"
    "afternoon: à tarde, de tarde; night: da noite, à noite, de noite",
    "sv": f"{_HALF_TO}; TO: i",
    "zh": "oclock: 点, 点钟, 点整, 點, 时; PLUS 30: 半; PLUS 15: 一刻; PLUS 45: 三刻; min: 分; am: 凌晨;"
    "morning: 早晨; evening: 傍晚; night: 晚上, 今晚, 夜里, 半夜",
}

# Other spellings of CLDR's number words, as changes to their folded form.
SPELLINGS = {
    "en": [("^zero$", "nought")],
    "ar": [
        (r"(?<=..)[وا]ن\b", "ين"),
        ("ماي(?=[هت])", "مي"),
        ("مليون$", "ملايين"),
        (r"ه\b", ""),
        ("^ثمان$", "ثماني"),
        ("^الاول.$", "الواحده"),
        ("^احدي", "احد"),
        ("^اثنتا", "اثنا"),
        ("^الحادي عشر$", "الحاديه عشره"),
        ("^الثاني عشر$", "الثانيه عشره"),
    ],
    "de": [("zwei", "zwo"), ("funf", "fuenf"), ("zwolf", "zwoelf")],
    "es": [("^cien$", "ciento"), (" coma ", " punto ")],
    "fr": [("vingts$", "vingt")],
    "hi": [("^छह$", "छः"), ("^छह$", "छे"), ("^पन्द्रह$", "पंद्रह")],
    "it": [(" virgola ", " punto ")],
    "pt": [("^cem$", "cento"), ("catorze", "quatorze"), (" virgula ", " ponto ")],
    "zh": [("^十", "一十"), ("^零$", "〇")],
}


def meanings(glossary: dict[str, str], language: str) -> dict[str, str]:
    entries = (entry.split(":") for entry in glossary.get(language, "").split(";") if entry)
    return {word.strip(): meaning.strip() for meaning, words in entries for word in words.split(",")}
