"""Conversations with a Python agent share nothing that its code changes."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

from autograms_sheet import RunError, SheetError, load
from autograms_sheet.compiler.files import compile_file
from autograms_sheet.language.python.host import admit_many
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.runtime.reloader import Reloader

# Each defines note(text), which keeps the text somewhere and gives all that it has kept.
KEEPERS = {
    "assignment": "ALL = ''\ndef note(t):\n global ALL\n ALL += t\n return ALL",
    "a global that is not set yet": "def note(t):\n global ALL\n try: ALL += t\n except NameError: ALL = t\n return ALL",
    "an item": "D = {'all': ''}\ndef note(t):\n D['all'] += t\n return D['all']",
    "a method": "L = []\ndef note(t):\n L.append(t)\n return L",
    "+= through an alias": "L = []\ndef note(t):\n same = L\n same += list(t)\n return L",
    "a nested item": "D = {'a': [{'b': []}]}\ndef note(t):\n for each in D.get('a'): each['b'].append(t)\n return D['a'][0]['b']",
    "items()": "D = {'a': []}\ndef note(t):\n for _, v in sorted(D.items()): v.append(t)\n return D['a']",
    "a helper's parameter": "L = []\ndef add(item, to): to.append(item)\ndef note(t):\n add(t, to=L)\n return L",
    "a helper's result": "L = []\ndef mine(): return L\ndef note(t):\n mine().append(t)\n return L",
    "a box": "L = []\ndef note(t):\n box = {'l': L}\n box['l'].append(t)\n return L",
    "*args": "L = []\ndef add(*a): a[0].append(a[1])\ndef note(t):\n add(L, t)\n return L",
    "two names": "L = []\nBOX = {'l': L}\ndef note(t):\n L.append(t)\n return BOX['l']",
    "a bound method": "L = []\nadd = L.append\ndef note(t):\n add(t)\n return L",
    "a partial": "from functools import partial\nL = []\ndef add(to, t): to.append(t)\nkeep = partial(add, L)\ndef note(t):\n keep(t)\n return L",
    "a bound partial": "from functools import partial\nL = []\nkeep = partial(list.append, L)\ndef note(t):\n keep(t)\n return L",
    "a table of functions": "L = []\nDO = {'add': lambda to, t: to.append(t)}\ndef note(t):\n DO['add'](L, t)\n return L",
    "a lambda's result": "L = []\nmine = lambda: L\ndef note(t):\n mine().append(t)\n return L",
    "a library function": "import bisect\nL = []\ndef note(t):\n bisect.insort(L, t)\n return L",
    "an unknown library function": "import operator\nL = []\ndef note(t):\n operator.iconcat(L, [t])\n return L",
    "globals()": "ALL = ''\ndef note(t):\n globals()['ALL'] += t\n return ALL",
    "a closure": "def make():\n kept = ''\n def inner(t):\n  nonlocal kept\n  kept += t\n  return kept\n return inner\nnote = make()",
    "a closure's list": "def make():\n kept = []\n return lambda t: kept.append(t) or kept\nnote = make()",
    "a default": "def note(t, kept=[]):\n kept.append(t)\n return kept",
    "a keyword default": "def note(t, *, kept={}):\n kept[t] = 1\n return kept",
    "a marked function's default": "@autograms_function()\ndef note(t, kept=[]):\n kept.append(t)\n return kept",
    "a class attribute": "class C: all = ''\ndef note(t):\n C.all += t\n return C.all",
    "one through self": "class C:\n all = []\n def add(self, t):\n  self.all.append(t)\n  return self.all\ndef note(t): return C().add(t)",
    "one through cls": "class C:\n all = ''\n @classmethod\n def add(cls, t):\n  cls.all += t\n  return cls.all\nnote = C.add",
    "one through type": "class C:\n all = ''\n def __init__(self, t): type(self).all += t\ndef note(t): return C(t).all",
    "one of a base": "class B: all = []\nclass C(B): pass\ndef note(t):\n C.all.append(t)\n return B.all",
    "setattr": "class C: pass\ndef note(t):\n setattr(C, 'all', getattr(C, 'all', '') + t)\n return C.all",
    "getattr": "class C: all = []\ndef note(t):\n getattr(C, 'all').append(t)\n return C.all",
    "a function attribute": "def note(t):\n note.all = getattr(note, 'all', '') + t\n return note.all",
    "a function's list": "def note(t):\n note.all.append(t)\n return note.all\nnote.all = []",
    "an instance": "class C:\n def __init__(self): self.all = ''\n def add(self, t): self.all += t\nc = C()\ndef note(t):\n c.add(t)\n return c.all",
    "a callable instance": "class C:\n __slots__ = ('all',)\n def __init__(self): self.all = []\n def __call__(self, t):\n  self.all.append(t)\n  return self.all\nnote = C()",
    "new instances": "from dataclasses import dataclass\n@dataclass(frozen=True)\nclass P: t: str\nS = set()\ndef note(t):\n S.add(P(t))\n return sorted(p.t for p in S)",
    "a holder that is made": "from dataclasses import dataclass\n@dataclass\nclass P: to: list\nL = []\ndef note(t):\n P(L).to.append(t)\n return L",
    "a namespace": "from types import SimpleNamespace\nN = SimpleNamespace(all='')\ndef note(t):\n N.all += t\n return N.all",
    "a Counter": "from collections import Counter\nC = Counter()\ndef note(t):\n C[t] += 1\n return C",
    "a defaultdict that is only read": "from collections import defaultdict\nD = defaultdict(lambda: 0)\ndef note(t):\n D[t]\n return D",
    "a deque": "from collections import deque\nQ = deque(maxlen=5)\ndef note(t):\n Q.append(t)\n return Q",
    "a decorator": "import contextlib\nL = []\n@contextlib.contextmanager\ndef noting(t):\n L.append(t)\n yield L\ndef note(t):\n with noting(t) as all: return all",
    "a function that is kept": "def one(): return 'a'\nDO = []\ndef note(t):\n DO.append(one if t == 'a' else t)\n return [d() if callable(d) else d for d in DO]",
    "a sorting key": "L = [[]]\ndef note(t):\n sorted(L, key=lambda row: row.append(t) or 0)\n return L[0]",
    "a keyword of a function in a table": "L = []\nDO = [lambda t, data: data.append(t)]\ndef note(t):\n DO[0](t, data=L)\n return L",
    "a class that is passed on": "class C: a = ''\ndef add(c, t): c.a += t\nDO = [add]\ndef note(t):\n DO[0](C, t)\n return C.a",
    "a named tuple": "from collections import namedtuple\nN = namedtuple('N', 'a')([])\ndef note(t):\n N.a.append(t)\n return N.a",
    "a singleton": "class S:\n it = None\n def __new__(cls):\n  if cls.it is None:\n   cls.it = super().__new__(cls)\n   cls.it.a = []\n  return cls.it\ndef note(t):\n S().a.append(t)\n return S().a",
    "a list that is made on first use": "L = None\ndef mine():\n global L\n if L is None: L = []\n return L\ndef note(t):\n mine().append(t)\n return L",
    "a property": "class P:\n def __init__(self): self._a = []\n @property\n def all(self): return self._a\np = P()\ndef note(t):\n p.all.append(t)\n return p.all",
    "an item of a property": "class P:\n _a = {}\n @property\n def all(self): return self._a\n @staticmethod\n def make(): return P()\ndef note(t):\n P.make().all[t] = 1\n return P().all",
    "a singleton that is made at once": "class S:\n it = None\n def __new__(cls):\n  cls.it = cls.it or super().__new__(cls)\n  return cls.it\nS().a = []\ndef note(t):\n S.it.a.append(t)\n return S().a",
    "dates and sums of money": "import datetime, decimal\nD = {'since': datetime.date(2020, 1, 2), 'due': decimal.Decimal(1), 'z': 1j, 'all': ''}\ndef note(t):\n D['due'] += D['since'].day\n D['all'] += t\n return D['all']",
    "members of an enum": "import enum\nclass K(enum.Enum): a, b, c, d, e, f, x = 'abcdefx'\nL = []\ndef note(t):\n L.append(K(t))\n return [k.value for k in L]",
    "another file's function": "from notebook import note",
    "another file's list": "import notebook\ndef note(t):\n notebook.KEPT.append(t)\n return notebook.KEPT",
    "another file's variable": "import notebook\ndef note(t):\n notebook.ALL += t\n return notebook.ALL",
    "a file that a function imports": "def note(t):\n from notebook import KEPT\n KEPT.append(t)\n return KEPT",
}  # fmt: skip
NOTEBOOK = "KEPT, ALL = [], ''\ndef note(t):\n KEPT.append(t)\n return KEPT"
TALK = """
@autograms_function()
def chatbot():
    said = reply("Ready")
    while True:
        kept = "".join(note(said))
        1 / (said != "x")
        said = reply(kept)
"""


@pytest.fixture(autouse=True)
def _notebook(python_file, monkeypatch):
    python_file(NOTEBOOK, "notebook.py")
    monkeypatch.delitem(sys.modules, "notebook", raising=False)


def served(path):
    """As serve and batch open it."""
    agent = load(path)
    assert agent.warnings == []
    admit_many(agent._agent.graph.host)
    return agent


@pytest.mark.parametrize("kind", KEEPERS)
def test_each_conversation_has_its_own_copy_which_is_saved_and_which_a_failure_leaves(python_file, kind):
    path = python_file(KEEPERS[kind] + TALK)
    agent = served(path)
    one, other = agent.start(), agent.start()
    assert [one.send("a").reply, other.send("b").reply, one.send("c").reply] == ["a", "b", "ac"]
    with pytest.raises(RunError, match="ZeroDivisionError"):
        one.send("x")
    assert agent.start().send("d").reply == "d"
    sys.modules.pop("notebook", None)
    assert served(path).resume(one.to_json()).send("e").reply == "ace"
    other.restart()
    assert other.send("f").reply == "f"


@pytest.mark.parametrize("kind", KEEPERS)
def test_a_workbook_has_nowhere_to_keep_it_and_is_refused(python_file, kind):
    with pytest.raises(SheetError, match="cannot be in a sheet"):
        compile_file(python_file(KEEPERS[kind] + TALK), for_sheet=True)


def test_an_object_that_holds_itself_lasts_for_a_lone_conversation(python_file):
    source = "class N:\n def __init__(s): s.me, s.all = s, []\nn = N()\ndef note(t):\n n.me.all.append(t)\n return n.all"
    session = load(path := python_file(source + TALK)).start()
    session.send("a")
    with pytest.raises(RunError, match="ZeroDivisionError"):
        session.send("x")
    assert session.send("b").reply == "ab"
    with pytest.raises(RunError, match=r'line 6: "n" .* holds itself'):
        served(path).start().send("a")


def test_a_second_visitor_does_not_read_the_firsts_answer(python_file):
    agent = served(
        python_file("""
        PROFILE = {}

        @autograms_function()
        def chatbot():
            PROFILE["city"] = reply("Last city: " + PROFILE.get("city", "none") + ". Yours?")
            reply(f"Thanks, {PROFILE}.")
        """)
    )
    assert agent.start().send("Leeds").reply == "Thanks, {'city': 'Leeds'}."
    assert agent.start().reply == "Last city: none. Yours?"


def test_a_variable_stays_another_name_for_a_global_across_turns(python_file):
    agent = served(
        python_file("""
        PROFILE = {"pets": []}

        @autograms_function()
        def chatbot():
            pets = PROFILE["pets"]
            pets.append(reply("A pet?"))
            reply(PROFILE)
        """)
    )
    assert [agent.resume(agent.start().to_json()).send(pet).reply for pet in ("cat", "dog")] == [
        "{'pets': ['cat']}",
        "{'pets': ['dog']}",
    ]


def test_a_value_that_is_changed_through_an_alias_is_not_taken_for_a_constant(python_file):
    path = python_file("""
        DISHES = ["soup"]

        class Till:
            total = 0

        def add(to, dish):
            to.append(dish)

        @autograms_function()
        def ring():
            Till.total += 1
            return 10

        @autograms_function()
        def chatbot():
            add(DISHES, "cake")
            reply(f"{multiple_choice('Which is sweet?', DISHES)} {Till.total + ring()}")
    """)
    path.with_name("script.json").write_text(json.dumps({"turns": [{"generations": ["cake"]}]}))
    assert load(path, model="script:script.json").start().reply == "1 10"
    with pytest.raises(
        SheetError, match=r'line 18: "DISHES" cannot be in a sheet: .* no such shared variable'
    ):
        compile_file(path, for_sheet=True)


READ_ONLY = """
    import json, logging, random, re, sqlite3, threading
    from functools import cache

    MENU = {"tea": {"price": 2}, "cake": {"price": 5}}
    HEADERS = {"key": "s3cret"}
    WORD, LOG = re.compile(r"\\w+"), logging.getLogger("cafe")
    DB = sqlite3.connect(":memory:", check_same_thread=False)
    MEETING = threading.Barrier(2, timeout=20)
    SEEN = []

    class Till:
        def __init__(self):
            self.db, self.rates = DB, {"tax": 2}

        def total(self, price):
            return self.db.execute("select ? * ?", [price, self.rates["tax"]]).fetchone()[0]

    TILL = Till()

    @cache
    def chooser():
        return random.Random()

    def call_service(url, headers):
        MEETING.wait()
        return len(headers)

    def bill(text):
        names, total = sorted(MENU), 0
        names.append("water")
        for name in WORD.findall(text):
            line = dict(MENU[name])
            line["price"] += call_service("a", HEADERS)
            total += TILL.total(line["price"])
        LOG.info(json.dumps(MENU))
        return chooser().choice([total])

    @autograms_function()
    def chatbot():
        SEEN.append("greeted")
        reply(bill(reply("Order?")))
"""


def test_constants_and_clients_are_neither_saved_nor_waited_for(python_file):
    agent = served(python_file(READ_ONLY))
    sessions = [agent.start(), agent.start()]
    with (
        ThreadPoolExecutor() as pool
    ):  # Each gets past the barrier only while the other is in the same helper.
        turns = list(pool.map(lambda session, order: session.send(order), sessions, ["tea", "cake"]))
    assert [turn.reply for turn in turns] == ["6", "12"]
    assert json.loads(sessions[0].to_json())["state"]["globals"] == {"agent.SEEN": ["greeted"]}


def test_a_constant_that_a_library_is_given_is_not_saved_and_follows_an_edit(python_file):
    source = "import itertools\nL = [{'a'}, 'old']\ndef note(t): return [*itertools.chain(L)][1]" + TALK
    session = served(python_file(source)).start()
    assert session.send("a").reply == "old"
    assert (
        served(python_file(source.replace("old", "newer"))).resume(session.to_json()).send("a").reply
        == "newer"
    )


def test_conversations_that_run_at_once_do_not_mix(python_file):
    slow = "import time\nL = []\ndef note(t):\n L.append(t)\n time.sleep(0.005)\n return L"
    agent = served(python_file(slow + TALK))

    def talk(letter):
        session = agent.start()
        return [session.send(letter).reply for _ in range(3)][-1]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(talk, "abcdef")) == [letter * 3 for letter in "abcdef"]


def test_a_client_that_is_made_on_first_use_is_made_once(python_file):
    source = """
        import threading
        _client = None

        def note(text):
            global _client
            if _client is None:
                _client = threading.Event()
            return str(id(_client))
    """
    agent = served(python_file(dedent(source) + TALK))
    assert len({agent.start().send("a").reply for _ in range(3)}) == 1


def test_a_function_of_the_callers_program_leaves_that_programs_globals_alone(python_file, tmp_path):
    sys.path.insert(0, str(tmp_path))
    python_file(NOTEBOOK + TALK, "notebook.py")
    import notebook

    agent = load(notebook.chatbot)
    notebook.KEPT.append("z")
    assert (agent.start().send("a").reply, notebook.KEPT) == ("za", ["z"])


def test_a_conversation_saved_with_no_globals_goes_on(python_file):
    agent = served(python_file(NOTEBOOK + TALK))
    saved = json.loads(agent.start().to_json())
    assert "globals" not in saved["state"]
    assert agent.resume(json.dumps(saved)).send("a").reply == "a"


def test_saved_text_cannot_have_a_function_called(python_file):
    agent = served(python_file(KEEPERS["a Counter"] + TALK))
    session = agent.start()
    session.send("a")
    with pytest.raises(RunError, match='"C" holds an object that was not saved'):
        agent.resume(session.to_json().replace('"Counter"', '"agent.note"')).send("b")


UNCOPIED = {
    "import os\ndef note(t):\n os.environ['CITY'] = t": '"os" is changed here',
    "import queue; Q = queue.Queue()\ndef note(t):\n Q.put(t)": "copy of a Queue",
    "import io; F = io.StringIO()\ndef note(t):\n F.write(t)": "copy of a StringIO",
    "N = (n for n in range(9))\ndef note(t):\n next(N)": "copy of a generator",
    "import logging; C = logging.Logger('a')\ndef note(t):\n C.filters.append(t)": "copy of a Logger",
    "import logging; C = logging.Logger('a')\ndef note(t, c=C):\n c.name = t": "copy of a Logger",
    "import pandas; T = pandas.DataFrame({'a': []})\ndef note(t):\n T.loc[0] = t": "copy of a DataFrame",
    "import types; M = types.MappingProxyType({'a': []})\ndef note(t):\n M['a'].append(t)": "copy of a mappingproxy",
    "import queue\nadd = queue.Queue().put\ndef note(t): add(t)": "copy of a Queue",
    "import io\ndef note(t):\n global F; F = io.StringIO(t)": '"F" is given a StringIO here',
    "import functools\ndef note(t):\n mine().append(t)\n@functools.cache\ndef mine(): return []": "one cache",
}  # fmt: skip


@pytest.mark.parametrize("source", UNCOPIED)
def test_what_cannot_be_copied_is_refused_for_several_conversations(python_file, source):
    graph, [warning] = load_graph(python_file(source + TALK))
    assert (warning.code, warning.message[:18]) == ("shared-global", "agent.py, line 4: ")
    with pytest.raises(SheetError, match=f"agent.py, line 4: .*{UNCOPIED[source]}"):
        open_agent(graph, serves_many=True)


def test_a_cache_of_what_one_conversation_changes_is_refused(python_file):
    source = "import functools\nL = []\n@functools.cache\ndef every(): return ''.join(L)\n"
    graph, _ = load_graph(python_file(f"{source}def note(t):\n L.append(t)\n return every(){TALK}"))
    with pytest.raises(SheetError, match='line 4: "every" has one cache'):
        open_agent(graph, serves_many=True)


SHARING = "import queue\nQ = queue.Queue()\n@autograms_function()\ndef chatbot(text=''):\n    Q.put(text)\n"


@pytest.mark.parametrize(
    "arguments", [["serve"], ["batch", "rows.csv", "--call", "chatbot", "-o", "out.csv"]]
)
def test_serve_and_batch_refuse_it(command, python_file, tmp_path, arguments):
    (tmp_path / "rows.csv").write_text("text\na\n")
    ran = command(arguments[0], python_file(SHARING), *arguments[1:])
    assert ran.status == 1
    assert 'error: agent.py, line 6: "Q" is changed here' in ran.err


def test_a_server_does_not_take_it_up_on_reload(python_file):
    path = python_file(NOTEBOOK + TALK)
    agent = open_agent(load_graph(path)[0], serves_many=True)
    reloader = Reloader(agent, str(path), [])
    assert reloader.read()
    python_file(SHARING)
    assert reloader.read() is None
    assert [(each.severity, each.code) for each in reloader.problems] == [("error", "shared-global")]


def test_the_rows_of_a_batch_share_nothing(command, python_file, tmp_path):
    (tmp_path / "rows.csv").write_text("text\na\nb\n")
    path = python_file(
        f"{NOTEBOOK}\n@autograms_function()\ndef every(text):\n    return '+'.join(note(text))"
    )
    assert command("batch", path, "rows.csv", "--call", "every", "-o", "out.csv").status == 0
    rows = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["a", "a"], ["b", "b"]]


def test_a_librarys_object_lasts_for_a_lone_conversation_and_fails_a_served_turn(python_file):
    path = python_file("import io\nL = []\ndef note(t):\n L.append(io.StringIO(t))\n return [f.getvalue() for f in L]" + TALK)  # fmt: skip
    agent = load(path)
    one, other = agent.start(), agent.start()
    assert [one.send("a").reply, other.send("b").reply, one.send("c").reply] == ["a", "b", "ac"]
    with pytest.raises(RunError, match=r'line 5: "L" is kept with the conversation, but it holds a StringIO'):
        served(path).start().send("a")
