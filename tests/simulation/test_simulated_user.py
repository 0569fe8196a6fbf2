import asyncio

from autograms_sheet.llm.protocol import Completion, Usage
from autograms_sheet.simulation.simulated_user import play
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.scripted import ScriptedModel


class Talker:
    name = "talker"

    def __init__(self):
        self.prompts = []

    async def complete(self, request, on_text=None):
        self.prompts.append("\n".join(message.content for message in request.messages))
        return Completion('User: "Something to drink"\nAssistant: Certainly!', Usage(1))


def test_routing_against_the_aim_is_reported_at_the_condition(command, sheet_file, script_file):
    source = sheet_file("""
        | name   | action     | instruction | transitions | conditions   |
        | hi     | chat_exact | Hi          |             |              |
        | sort   | decide     |             | tea         | wants tea    |
        |        |            |             | coffee      | wants coffee |
        | tea    | end        | Tea!        |             |              |
        | coffee | end        | Coffee!     |             |              |
    """)
    script = script_file({}, {"decisions": ["tea"], "generations": ["A hot drink"]})
    ran = command("simulate", source, "--json", "-n", 2, "--model", script, "--user-model", script)
    [problem] = ran.lines[0]["problems"]
    assert (ran.status, problem["code"], problem["cell"]) == (0, "routing-disagreed", "E4")
    assert [line["content"] for line in problem["conversation"]] == ["Hi", "A hot drink", "Tea!"]


def test_the_old_columns_steer_the_user(agent):
    talk = agent(
        """
        | name | action          | instruction     | transitions | transition question | transition choice a | transition choice b | user instruction transition a | user instruction transition b | transition probs | condition interjection | user interjection | probability interjection |
        | who  | set_user_prompt | You grow beans. | hi          |                     |                     |                     |                               |                               |                  |                        |                   |                          |
        | hi   | chat_exact      | Hi              | hi, stop    | Done?               | no                  | yes                 | Ask for seeds.                | Say goodbye.                  | 0, 1             |                        |                   |                          |
        | stop | chat_exact      | Bye             | stop        |                     |                     |                     | <end>                         |                               |                  |                        |                   |                          |
        | help | chat_exact      | Help            | hi          |                     |                     |                     |                               |                               |                  | is lost                | Be lost.          | 0                        |
        """,
        ScriptedModel([{}, {"decisions": ["stop"]}]),
    )
    user = Talker()
    result = asyncio.run(play(talk.interpreter, PromptedModel(user), conversations=6))
    assert (result.findings, result.turns, len(user.prompts)) == ([], 12, 6)
    assert all("You grow beans." in prompt and "Say goodbye." in prompt for prompt in user.prompts)


def test_an_interjection_that_is_missed_is_reported(agent):
    talk = agent(
        """
        | name | action     | instruction | transitions | condition interjection | user interjection | probability interjection |
        | hi   | chat_exact | Hi          | quit        |                        |                   |                          |
        | help | chat_exact | Help        | hi          | is lost                | Be lost.          | 1                        |
        """,
        ScriptedModel([]),
    )
    user = Talker()
    [(problem, lines)] = asyncio.run(play(talk.interpreter, PromptedModel(user), conversations=1)).findings
    assert (problem.address.cell, lines[1].content) == ("E3", "Something to drink")
    assert "Be lost." in user.prompts[0]
