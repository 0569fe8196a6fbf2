SHEET = """
    | action | instruction | instruction (ar) | save as | type   |
    | ask    | Happy?      | هل أنت سعيد؟     | happy   | yes/no |
    | end    | Bye.        | مع السلامة.      |         |        |
"""
ARABIC = {"Accept-Language": "ar-EG,en;q=0.5"}


def test_the_browser_chooses_unless_the_link_does(serve):
    visitor = serve(SHEET, public=True).visitor
    turn = visitor.post("/api/sessions", headers=ARABIC).json()
    assert (turn["language"], turn["direction"], turn["buttons"]) == ("ar", "rtl", ["نعم", "لا"])
    linked = visitor.post("/api/sessions", headers=ARABIC, json={"variables": {"language": "en"}}).json()
    assert (linked["language"], linked["direction"], linked["reply"]) == ("en", "ltr", "Happy?")
    assert 'dir="rtl"' in visitor.get("/", headers=ARABIC).text
    assert visitor.get("/api/phrases?language=ar").json()["phrases"]["Send"] == "إرسال"


def test_a_refusal_is_in_the_conversations_language_or_else_the_browsers(serve):
    visitor = serve(SHEET, public=True).visitor
    session = visitor.post("/api/sessions", json={"variables": {"language": "ar"}}).json()["session"]
    said = [
        visitor.post(f"/api/sessions/{session}/messages", json={"message": "نعم"}).json() for _ in range(2)
    ]
    assert said[0]["reply"] == "مع السلامة." and said[1]["error"]["message"].startswith("انتهت هذه المحادثة")
    assert visitor.get(f"/api/sessions/{session}").json()["language"] == "ar"
    assert "غير موجودة" in visitor.get("/api/sessions/nobody", headers=ARABIC).json()["error"]["message"]
