import random
from html import escape
from html.parser import HTMLParser

import pytest

from autograms_sheet.channels.formatting import Formatter
from autograms_sheet.language.template.markup import markup_of
from autograms_sheet.language.template.text import parse_text
from autograms_sheet.language.values import Money
from autograms_sheet.runtime.loading import check_source, load_graph
from autograms_sheet.server.theme import contrast, palettes
from tests.server.sheets import WRITER

SHEET = """
    | action | instruction | notes |
    | say | ![A map](our maps/map (2).png) or https://example.org/help | ![](noted.png) |
"""
LINK = '<a href="{}" target="_blank" rel="noopener noreferrer">{}</a>'
SCRAPS = [
    "**",
    "*",
    "_",
    "`",
    "```",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "# ",
    "> ",
    "|",
    "[a]",
    "(",
    ")",
    "![",
    "]",
    "\\",
]
SCRAPS += ["http://127.0.0.1/", "<b>", "&amp;", '"', " ", "x", "www.example.org", "a@example.org", "\0", "~~"]


@pytest.fixture
def formatted(sheet_file):
    formatter = Formatter(load_graph(sheet_file(SHEET))[0])

    def html(source, writer="sheet", **values):
        supplied = []
        text = parse_text(source).render(values, "en-GB", supplied)
        found = formatter.html([(text, markup_of(text, writer, supplied))])
        return (found or f"<p>{escape(text)}</p>").replace(' dir="auto"', "")

    return html


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**Hi** *you*\nthere", "<p><strong>Hi</strong> <em>you</em>\nthere</p>"),
        ("Do:\n1. a\n3. b", '<p>Do:</p><ol><li value="1">a</li><li value="3">b</li></ol>'),
        ("{% for x in xs %}- {{ x }}\n{% endfor %}", "<ul><li>*a*</li><li># b</li></ul>"),
        ("At www.example.org.", f"<p>At {LINK.format('http://www.example.org', 'www.example.org')}.</p>"),
        ("[Go](https://example.org/?q={{ q }})", f"<p>{LINK.format('https://example.org/?q=a%26b%22', 'Go')}</p>"),
        ("[Go]({{ url }})", "<p>Go (http://127.0.0.1/x)</p>"),
        ("[Go](https://example.org{{ q }})", "<p>Go (https://example.orga&amp;b&quot;)</p>"),
        ("[Go](javascript:alert(1)) <b>", "<p>[Go](javascript:alert(1)) &lt;b&gt;</p>"),
        ("![A $q](our maps/map (2).png)", '<p><img src="pictures/our%20maps/map%20%282%29.png" alt="A a&amp;b&quot;"></p>'),
        ("![A](http://127.0.0.1/a.png) ![B](noted.png)", "<p>A B</p>"),
        ("# of guests? 2*3*4, see notes.md: ____ &copy;", "<p># of guests? 2*3*4, see notes.md: ____ &amp;copy;</p>"),
        ("**£{{ cost }}** and **£{{ cost }}**: {{ xs[0] }}", "<p><strong>£12.50</strong> and <strong>£12.50</strong>: *a*</p>"),
        ("{% filter upper %}{{ xs[0] }}{% endfilter %} *b*", "<p>*A* <em>b</em></p>"),
        ("{% set y %}{{ xs[0] }}{% endset %}{{ y }} *b*", "<p>*a* <em>b</em></p>"),
    ],
)  # fmt: skip
def test_the_sheet_s_markdown_is_formatted(formatted, source, expected):
    values = {"xs": ["*a*", "# b"], "q": 'a&b"', "url": "http://127.0.0.1/x", "cost": Money("12.50", "GBP")}
    assert formatted(source, **values) == expected


def test_a_model_links_only_to_what_the_sheet_names(formatted):
    own = "https://example.org/help"
    assert formatted(f"**[Help]({own})**", "model") == f"<p><strong>{LINK.format(own, 'Help')}</strong></p>"
    assert formatted(f"[Help]({own}?name=Sam) {own}/x", "model") == f"<p>Help ({own}?name=Sam) {own}/x</p>"


@pytest.mark.parametrize(
    "source", ["**$x**", "{{ x }}\n\n- {{ x }}", "?{`$x`} *b*", "{{ 1 }} [$x](https://example.org)"]
)
def test_a_value_changes_no_markup(formatted, source):
    rng, frame = random.Random(1), formatted(source, x="VALUE")
    for _ in range(150):
        value = "".join(rng.choices(SCRAPS, k=rng.randint(1, 8)))
        assert formatted(source, x=value) == frame.replace("VALUE", escape(value))


def test_whatever_a_model_writes_it_names_no_address(formatted):
    rng, parser, attributes = random.Random(2), HTMLParser(), set()
    parser.handle_starttag = lambda tag, found: attributes.update(name for name, _ in found)
    for _ in range(400):
        parser.feed(formatted("".join(rng.choices(SCRAPS, k=14)), "model"))
    assert attributes == {"value"}


def test_a_reply_keeps_its_formatting_when_it_is_repeated_and_read_again(serve):
    served = serve("""
        | action | instruction | save as | type |
        | ask | Name? | name | text |
        | say | {{ name }} | | |
        | ask | **{{ name }}**, your age? | age | integer |
    """)
    session = served.start()
    question = '<p dir="auto"><strong>*x*</strong>, your age?</p>'
    turn = served.send(session, "*x*").json()
    assert (turn["reply"], turn["html"]) == ("*x*\n\n***x***, your age?", f'<p dir="auto">*x*</p>{question}')
    assert served.send(session, "repeat").json()["html"] == question
    read = served.caller.get(f"/api/sessions/{session}").json()["messages"]
    assert [each.get("html") for each in read] == [None, None, turn["html"], None, question]


def test_a_model_that_says_back_the_visitor_s_words_leaves_them_plain(serve):
    served = serve(WRITER)
    turn = served.send(served.start(), "**x**").json()
    assert (turn["reply"], "html" in turn) == ("You said **x**", False)


def test_a_row_that_the_agent_has_changed_is_plain(serve):
    flow = """
        | name | action     | instruction                                            |
        | hi   | chat_exact | Hello.                                                 |
        |      | python     | self.update_node(name="last", instruction=user_reply) |
        | last | end        | Bye.                                                   |
    """
    served = serve(flow, allow_self_modify=True)
    turn = served.send(served.start(), "**x**").json()
    assert (turn["reply"], "html" in turn) == ("**x**", False)


def test_a_translation_has_its_own_picture(serve, tmp_path):
    (tmp_path / "mapa.png").write_bytes(b"mapa")
    served = serve("| action | instruction | instruction (es) |\n| end | Here. | ![Aquí](mapa.png) |")
    turn = served.caller.post("/api/sessions", json={"variables": {"language": "es"}}).json()
    assert '<img src="pictures/mapa.png" alt="Aquí">' in turn["html"]
    assert served.visitor.get("/pictures/mapa.png").content == b"mapa"


def test_only_the_pictures_that_the_sheet_names_are_served(serve, tmp_path):
    (tmp_path / "own" / "our maps").mkdir(parents=True)
    for name in ("own/our maps/map (2).png", "own/noted.png", "own/other.png", "own/keys.txt", "above.png"):
        (tmp_path / name).write_bytes(b"content")
    (tmp_path / "own" / "linked.png").symlink_to(tmp_path / "above.png")
    refused = [
        "keys.txt",
        "../above.png",
        "linked.png",
        "gone.png",
        "https://example.org/a.png",
        "{{ 1 }}.png",
    ]
    rows = "".join(f"    | say | ![]({name}) | |\n" for name in refused)
    served = serve(SHEET + rows, name="own/agent.xlsx", public=True)
    found = served.visitor.get("/pictures/our maps/map (2).png")
    assert (found.content, found.headers["content-type"]) == (b"content", "image/png")
    assert "sandbox" in found.headers["content-security-policy"]
    assert served.visitor.get(found.url, headers={"If-None-Match": found.headers["etag"]}).status_code == 304
    for name in (*refused[:4], "..%2Fabove.png", "noted.png", "other.png", "agent.xlsx", "%00.png"):
        assert served.visitor.get(f"/pictures/{name}").status_code == 404
    warned = [each.address.row for each in check_source(served.source)[1] if each.code == "no-picture"]
    assert warned == [3, 4, 5, 6, 7, 8]


def test_text_is_readable_whatever_the_colour():
    rng = random.Random(3)
    for colour in (
        "#ffffff",
        "#000000",
        "#777777",
        "#ffff00",
        *(f"#{rng.randbytes(3).hex()}" for _ in range(100)),
    ):
        for own, wash in zip(palettes(colour).values(), ("#f3f5f7", "#232a34"), strict=True):
            pairs = [(own.accent, own.on_accent), (own.accent_ink, own.accent_wash), (own.accent_ink, wash)]
            assert own.accent == colour
            assert min(contrast(*pair) for pair in pairs) >= 4.5


@pytest.mark.parametrize(
    ("written", "colour"), [("#C0F", "#cc00ff"), ("0b5F58", "#0b5f58"), ("Navy", "#1e3a8a"), ("rgb(0, 51, 102)", "#003366"), ("3366", ""), ("red; x: y", ""), ("1, 2, 300", "")]
)  # fmt: skip
def test_a_colour_is_read_as_people_copy_it(sheet_file, written, colour):
    graph, problems = check_source(sheet_file(WRITER, settings={"color": written}))
    assert (graph.settings.colour, "bad-setting" in [each.code for each in problems]) == (colour, not colour)
