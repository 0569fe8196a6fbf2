"""A sheet's documents: what is wrong with them, and which models can search them."""

from autograms_sheet.embeddings.files import MeaningModel, for_documents
from autograms_sheet.graph.model import Graph
from autograms_sheet.knowledge.documents import Shelf, read_shelf
from autograms_sheet.problems import Problem
from autograms_sheet.understanding.english import is_english_sheet


def shelf_of(graph: Graph) -> Shelf:
    return read_shelf(graph.book.folder, graph.settings.documents)


def models_for(shelf: Shelf, *, is_english: bool) -> tuple[MeaningModel, MeaningModel]:
    """The embedding model and the ranker. `is_english` is said of the sheet, and so of its visitors."""
    return for_documents(is_english=is_english and is_english_sheet("", shelf.sample()))


def check_documents(graph: Graph) -> list[Problem]:
    """A file that only lies in a listed folder does not stop the agent, so long as another can be read."""
    rows = [node for node in graph.nodes.values() if node.action.name == "answer"]
    if not graph.settings.documents:
        message = (
            'There are no documents to answer from. On the Settings tab, add the setting "documents", and '
            "list files or folders that are beside the sheet, one per line."
        )
        return [Problem("error", "no-documents", message, node.address("action")) for node in rows]
    shelf, address = shelf_of(graph), graph.settings.addresses["documents"]
    problems = [
        Problem("error" if is_fatal or not shelf.documents else "warning", "bad-document", message, address)
        for message, is_fatal in shelf.faults
    ]
    if not rows:
        message = "No row uses these documents. Add one whose action is answer."
        problems.append(Problem("warning", "no-effect", message, address))
    return problems
