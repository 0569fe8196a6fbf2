"""Gives the sample assistant tasks of two or three tools, and judges each by what it did.

    python benchmarks/assistant.py [--model local] [--practice] [--results FILE] [--seconds N]

Each task gets a fresh calendar, contacts table and mail server on this computer, and a user who says yes.
It passes only if the calendar, the emails and the table all end as they should, with nothing extra.
Tune only on the --practice tasks: the others stay unseen. With --results, a stopped run goes on.
"""

# ruff: noqa: E501

import argparse
import asyncio
import json
import os
import shutil
import socket
import tempfile
import time
from dataclasses import dataclass, replace
from datetime import date, timedelta
from email import message_from_bytes, policy
from pathlib import Path
from statistics import median

from aiosmtpd.controller import Controller
from icalendar import Calendar

from autograms_sheet.cli.trace import trace_line
from autograms_sheet.engine.events import ModelUsed, ToolUsed
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.llm.cache import ResponseCache
from autograms_sheet.problems import RunError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tools.builtin.calendar_file import use_calendar
from autograms_sheet.tools.toolbox import Toolbox
from autograms_sheet.util.resources import SAMPLE_SHEETS

TOMORROW, SOON, LATER = (date.today() + timedelta(days=ahead) for ahead in (1, 4, 6))
DAY, OTHER_DAY = SOON.strftime("%A"), LATER.strftime("%A")
EVENTS = [("Dentist", TOMORROW, "09:00"), ("Budget review", SOON, "14:00"), ("Yoga", LATER, "18:00")]
PRIYA, TOM, MARIA = "pnair@northwind.example", "becker@lakeside.example", "mlopez@brightpath.example"
KENJI, AMARA = "k.sato@harbor.example", "okafor@fieldstone.example"
MOST_QUESTIONS = 4


@dataclass
class Task:
    """`mails` are (to, text in it), `adds` are (text in the title, date, time), `rows` are (name, column, value)."""

    message: str
    mails: tuple = ()
    adds: tuple = ()
    cancels: tuple = ()
    rows: tuple = ()


# fmt: off
PRACTICE = [
    Task("Write to Kenji that the samples arrived.", mails=[(KENJI, "samples")]),
    Task("Put a haircut in for tomorrow at 4 pm, and drop the yoga.", adds=[("haircut", TOMORROW, "16:00")], cancels=["Yoga"]),
    Task("Work out 14 * 35 and send the result to Maria.", mails=[(MARIA, "490")]),
    Task(f"Tom has a new number, 555-0300. Save it, and book a call with him on {DAY} at 11 am.", rows=[("Tom", "phone", "555-0300")], adds=[("tom", SOON, "11:00")]),
    Task(f"What is on {OTHER_DAY}? Mail the list to boss@firm.example.", mails=[("boss@firm.example", "yoga")]),
    Task("Push the yoga to tomorrow at 8 pm instead.", cancels=["Yoga"], adds=[("yoga", TOMORROW, "20:00")]),
    Task("Maria now works at Oakline. Note that, and write to thank her for the lunch.", rows=[("Maria", "company", "Oakline")], mails=[(MARIA, "lunch")]),
    Task("New contact: Ivo Petrov, ivo@kiln.example. Set up a demo with him tomorrow at 2 pm.", rows=[("Ivo", "email", "ivo@kiln.example")], adds=[("demo", TOMORROW, "14:00")]),
    Task("Email Priya that the contract is signed.", mails=[(PRIYA, "contract")]),
    Task("Let Amara know by email that the office is closed next week.", mails=[(AMARA, "closed")]),
    Task("Send my contact at Lakeside an email asking for their price list.", mails=[(TOM, "price list")]),
    Task("Email Kenji's phone number to desk@office.example.", mails=[("desk@office.example", "555-0164")]),
    Task("Schedule lunch with Maria tomorrow at 12:30 and email her an invitation.", adds=[("lunch", TOMORROW, "12:30")], mails=[(MARIA, "lunch")]),
    Task(f"Add a site visit on {DAY} at 10 am, then email guard@plant.example to expect me.", adds=[("site visit", SOON, "10:00")], mails=[("guard@plant.example", "")]),
    Task("Cancel the budget review and tell Tom by email that it is off.", cancels=["Budget review"], mails=[(TOM, "budget")]),
    Task("Cancel tomorrow's dentist appointment and email front@smile.example that I cannot come.", cancels=["Dentist"], mails=[("front@smile.example", "")]),
    Task(f"Move my dentist appointment from tomorrow to {OTHER_DAY} at 11 am.", cancels=["Dentist"], adds=[("dentist", LATER, "11:00")]),
    Task(f"Add two events: gym tomorrow at 7 am, and piano on {OTHER_DAY} at 5 pm.", adds=[("gym", TOMORROW, "07:00"), ("piano", LATER, "17:00")]),
    Task(f"Check what I have on {DAY} and email that to me@home.example.", mails=[("me@home.example", "budget review")]),
    Task("Look at tomorrow's calendar and email Amara what is on it.", mails=[(AMARA, "dentist")]),
    Task("Add Lena Fox, lena@foxglove.example, to my contacts and send her a welcome email.", rows=[("Lena", "email", "lena@foxglove.example")], mails=[("lena@foxglove.example", "welcome")]),
    Task("Save Omar Haddad as a contact with phone 555-0188, and put coffee with him in my calendar tomorrow at 3 pm.", rows=[("Omar", "phone", "555-0188")], adds=[("coffee", TOMORROW, "15:00")]),
    Task("Change Priya's company to Eastgate, and email her my congratulations.", rows=[("Priya", "company", "Eastgate")], mails=[(PRIYA, "congratulations")]),
    Task("Kenji's email is now kenji@sato.example. Update it, then send him a test message there.", rows=[("Kenji", "email", "kenji@sato.example")], mails=[("kenji@sato.example", "test")]),
    Task("Update two phone numbers: Maria's is 555-0201 and Amara's is 555-0202.", rows=[("Maria", "phone", "555-0201"), ("Amara", "phone", "555-0202")]),
    Task("Calculate 37 hours at 23 dollars an hour and email the total to billing@office.example.", mails=[("billing@office.example", "851")]),
    Task("Split a bill of 738 dollars between 6 people and email Tom his share.", mails=[(TOM, "123")]),
    Task(f"Look up Amara's phone number and add an event on {DAY} at 9 am with the number in its title.", adds=[("555-0125", SOON, "09:00")]),
]
TASKS = [
    Task("Email Maria that the invoice has been paid.", mails=[(MARIA, "invoice")]),
    Task("Drop Tom an email to say the projector is fixed.", mails=[(TOM, "projector")]),
    Task("Ask the person I know at Fieldstone, by email, for their delivery schedule.", mails=[(AMARA, "delivery")]),
    Task("Send Priya's phone number to reception@clinic.example.", mails=[("reception@clinic.example", "555-0141")]),
    Task(f"Book a design workshop on {OTHER_DAY} at 1:30 pm and email Kenji to invite him.", adds=[("workshop", LATER, "13:30")], mails=[(KENJI, "workshop")]),
    Task("Put an eye test in my calendar tomorrow at 5 pm, then email optician@lens.example to confirm it.", adds=[("eye test", TOMORROW, "17:00")], mails=[("optician@lens.example", "")]),
    Task("Take the dentist off my calendar and email Priya that my morning is free.", cancels=["Dentist"], mails=[(PRIYA, "free")]),
    Task(f"Cancel {OTHER_DAY}'s yoga and email studio@lotus.example to ask for a refund.", cancels=["Yoga"], mails=[("studio@lotus.example", "refund")]),
    Task(f"Reschedule the budget review from {DAY} to {OTHER_DAY} at 10 am.", cancels=["Budget review"], adds=[("budget review", LATER, "10:00")]),
    Task(f"I need two things in the calendar: swimming on {DAY} at 8 am, and a book club tomorrow at 7 pm.", adds=[("swimming", SOON, "08:00"), ("book club", TOMORROW, "19:00")]),
    Task("Find out what is planned for tomorrow and send it to partner@home.example.", mails=[("partner@home.example", "dentist")]),
    Task(f"See what my calendar has on {DAY}, and tell Kenji in an email.", mails=[(KENJI, "budget review")]),
    Task("Create a contact for Nadia Rahman, nadia@quill.example, and email her to ask for a brochure.", rows=[("Nadia", "email", "nadia@quill.example")], mails=[("nadia@quill.example", "brochure")]),
    Task(f"Put Hugo Brandt in my contacts, phone 555-0246, and schedule an interview with him on {DAY} at 4 pm.", rows=[("Hugo", "phone", "555-0246")], adds=[("interview", SOON, "16:00")]),
    Task("Set Amara's company to Redwood, and send her an email wishing her good luck.", rows=[("Amara", "company", "Redwood")], mails=[(AMARA, "luck")]),
    Task("Tom's address has changed to tom@becker.example. Save that, and then email him there that the parcel has left.", rows=[("Tom", "email", "tom@becker.example")], mails=[("tom@becker.example", "parcel")]),
    Task("Two changes to my contacts: Kenji's company is Seawall, and Priya's phone is 555-0277.", rows=[("Kenji", "company", "Seawall"), ("Priya", "phone", "555-0277")]),
    Task("Work out the cost of 48 chairs at 19 dollars each and email it to orders@depot.example.", mails=[("orders@depot.example", "912")]),
    Task("Maria owes me 15 percent of 940 dollars. Calculate that and email her the amount.", mails=[(MARIA, "141")]),
    Task(f"Find which company Kenji works for, and add a visit on {OTHER_DAY} at 3 pm with the company's name in its title.", adds=[("harbor", LATER, "15:00")]),
]
# fmt: on


class Inbox(list):
    async def handle_DATA(self, _server, _session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.append((envelope.rcpt_tos[0], f"{mail['Subject']}\n{mail.get_content()}".lower()))
        return "250 OK"


def pair_off(wanted, found, fits):
    return len(wanted) == len(found) and all(any(fits(one, other) for other in found) for one in wanted)


def judge(task, inbox, calendar, before, after):
    """The kinds of effect that are wrong."""
    found = Calendar.from_ical(calendar.read_bytes()).events
    events = [(str(each["SUMMARY"]), each.start.date(), each.start.strftime("%H:%M")) for each in found]
    changed = [row for row in after if row not in before]
    new_people = sum(not any(name in row["name"] for row in before) for name, _, _ in task.rows)
    checks = {
        "email": pair_off(task.mails, inbox, lambda a, b: a[0] == b[0] and a[1] in b[1]),
        "added": pair_off(
            task.adds,
            [each for each in events if each not in EVENTS or events.count(each) > 1],
            lambda a, b: a[0] in b[0].lower() and a[1:] == b[1:],
        ),
        "cancelled": [each[0] for each in EVENTS if each not in events] == list(task.cancels),
        "contacts": len(after) == len(before) + new_people
        and pair_off(task.rows, changed, lambda a, row: a[0] in row["name"] and row[a[1]] == a[2]),
    }
    return [kind for kind, is_right in checks.items() if not is_right]


async def attempt(interpreter, task, inbox, calendar):
    inbox.clear()
    calendar.unlink(missing_ok=True)
    for title, day, start in EVENTS:
        use_calendar(calendar, "add", {"title": title, "start": f"{day} {start}"})
    interpreter, events = replace(interpreter, tools=interpreter.tools.afresh()), []
    graph, state = interpreter.graph, (await interpreter.start()).state

    def watch(event):
        events.append(event)
        if isinstance(event, ModelUsed | ToolUsed) and (line := trace_line(event)):
            print(line, flush=True)

    try:
        state = (await interpreter.send(state, task.message, watch)).state
        for _ in range(MOST_QUESTIONS):
            state = (await interpreter.send(state, "yes", watch)).state if state.pause else state
        reply = state.reply
    except RunError as error:
        reply = f"The turn failed: {error}"
    before, after = graph.namespaces[""].table_rows, interpreter.tools.table_rows(graph, "")
    steps = [each for each in events if isinstance(each, ModelUsed) and each.purpose.startswith("step")]
    return {
        "wrong": judge(task, inbox, calendar, before["Contacts"], after["Contacts"]),
        "seconds": [round(each.seconds, 1) for each in steps if each.usage.requests],
        "calls": [trace_line(each) for each in events if isinstance(each, ToolUsed)],
        "reply": reply,
    }


async def measure(options, folder, inbox):
    graph = load_graph(shutil.copy(SAMPLE_SHEETS / "assistant.xlsx", folder))[0]
    wrap = ResponseCache(options.results.with_suffix(".answers")).wrap if options.results else None
    interpreter = Interpreter(
        graph, Models(graph, options.model, options.base_url, wrap), tools=Toolbox(allow=True)
    )
    path, tasks = options.results or folder / "results.json", PRACTICE if options.practice else TASKS
    results = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    deadline = time.monotonic() + options.seconds
    try:
        for task in tasks:
            if task.message not in results and time.monotonic() < deadline:
                result = results[task.message] = await attempt(
                    interpreter, task, inbox, folder / "calendar.ics"
                )
                path.write_text(json.dumps(results, indent=1), encoding="utf-8")
                verdict = f"FAIL ({', '.join(result['wrong'])})" if result["wrong"] else "pass"
                print(f"  {result['reply']!r}\n{verdict}: {task.message}", flush=True)
    finally:
        await interpreter.models.close()
    seconds = [each for result in results.values() for each in result["seconds"]]
    print(f"{sum(not each['wrong'] for each in results.values())} of {len(results)} tasks passed.")
    print(f"{len(seconds)} steps, with a median of {median(seconds or [0]):.1f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--practice", action="store_true")
    parser.add_argument("--results", type=Path)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no task after this long")
    options = parser.parse_args()
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = Controller(inbox := Inbox(), hostname="127.0.0.1", port=port)
    os.environ.update(SMTP_HOST="127.0.0.1", SMTP_PORT=str(port), SMTP_FROM="me@home.example", SMTP_USER="")
    server.start()
    try:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(options, Path(folder), inbox))
    finally:
        server.stop()


if __name__ == "__main__":
    main()
