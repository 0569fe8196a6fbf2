COUNTER = """
    | name   | action     | instruction          | transitions | conditions | save as |
    | start  | python     | n = 0                |             |            |         |
    | hello  | chat_exact | Hello.               |             |            | said    |
    | count  | python     | n = n + 1            | bye, echo   | said == "bye" |      |
    | echo   | chat_exact | {{ n }}: {{ said }}  | count       |            | said    |
    | bye    | end        | Goodbye.             |             |            |         |
"""
WRITER = """
    | name   | action        | instruction           | transitions | save as |
    | hello  | chat_exact    | Hello.                |             |         |
    | plan   | thought_exact | the password is PLUM  |             | secret  |
    | answer | chat          | Answer, and mention FIG. | answer   |         |
"""
SHOP = """
    | name    | action  | instruction                                     | transitions | conditions         | save as | type                        |
    | topic   | ask     | Welcome to Fern & Fig. What can I help with?    | guests      | topic == "A table" | topic   | one of: A table, A question |
    |         |         |                                                 | staff       | otherwise          |         |                             |
    | guests  | ask     | For how many people?                            | too_big     | guests > 8         | guests  | integer                     |
    |         |         |                                                 | garden      | otherwise          |         |                             |
    | too_big | say     | For {{ guests }} people we set a private room.  | staff       |                    |         |                             |
    | garden  | ask     | A table for {{ guests }}. Would you like to sit in the garden? | booked |          | garden  | yes/no                      |
    | staff   | handoff | Let me get someone from the team.               | booked      |                    |         |                             |
    | booked  | end     | That is all arranged. See you soon!             |             |                    |         |                             |
"""
TWO_QUESTIONS = """
    | action | instruction                         | save as | type   |
    | ask    | Send you the newsletter?            | news    | yes/no |
    | ask    | Close your account?                 | close   | yes/no |
    | end    | News {{ news }}, close {{ close }}. |         |        |
"""
LIST = """
    | name | action     | instruction        | transitions | save as |
    |      | python     | items = []         |             |         |
    | add  | chat_exact | Next item?         |             | item    |
    |      | python     | items.append(item) | add         |         |
"""
REPAIRS = """
    | action | instruction | save as | type | optional |
    | ask | **Welcome.** What needs mending? See [our promise](https://example.org/promise). | things | several of: A tap, The boiler, A window, A door or lock | |
    | ask | How urgent is it, from 1 to 5? | urgency | 1 to 5 | |
    | ask | Which day suits you? | day | date | |
    | ask | At what time? | time | time | |
    | ask | Your phone number? | phone | phone | yes |
    | ask | Can you send a photo? | photo | photo | yes |
    | end | Booked: {{ things }}, urgency {{ urgency }}, on {{ day.isoformat() }} at {{ time.strftime("%H.%M") }}. | | | |
"""
