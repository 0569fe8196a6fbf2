import pytest

from autograms_sheet.embeddings.embedder import MULTILINGUAL, Embedder
from tests.tasks.classify_parts import question, understand


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("message", "method"),
    [
        ("quiero cancelar mi cita", "similarity"),
        ("Ich möchte meinen Termin absagen", "similarity"),
        ("no quiero cancelar mi cita", "model"),
        ("quizás quiero cancelar la cita", "model"),
        ("je ne veux pas annuler le rendez-vous", "model"),
        ("lütfen randevumu iptal etmeyin", "model"),
        ("请不要取消预约", "model"),
    ],
)
def test_a_sheet_in_another_language(message, method):
    asked = question(message, "quiere cancelar la cita", "pregunta por el aparcamiento")
    found, _ = understand(asked, "A", embedder=Embedder(MULTILINGUAL))
    assert (found.choice, found.method) == (0, method)


@pytest.mark.real_model
def test_a_judgement_is_recognised_in_another_language():
    asked = question(
        "quiero decir que la respuesta correcta es Sídney", "la respuesta es correcta", "pide una pista"
    )
    assert understand(asked, "A", embedder=Embedder(MULTILINGUAL))[0].method == "model"
