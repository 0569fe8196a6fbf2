import shutil

import pytest

from autograms_sheet.problems import ModelError
from autograms_sheet.understanding import reader, weights
from autograms_sheet.understanding.encoding import encode


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "FOLDER", shutil.copytree(weights.FOLDER, tmp_path / "trained"))
    weights.calibration.cache_clear()
    yield weights.FOLDER
    weights.calibration.cache_clear()


@pytest.mark.parametrize("name", [weights.NETWORK, weights.TOKENIZER, weights.CALIBRATION])
@pytest.mark.parametrize("how", ["missing", "damaged"])
def test_a_bad_file_is_named_with_the_fix(folder, name, how):
    if how == "missing":
        (folder / name).unlink()
    else:
        (folder / name).write_bytes((folder / name).read_bytes()[:-9] + b"\0" * 9)
    with pytest.raises(ModelError, match=rf"{name} is {how}\. Install autograms-sheet again"):
        reader._loaded.__wrapped__()


def test_the_weights_are_small_enough_to_ship():
    assert sum(file.stat().st_size for file in weights.FOLDER.iterdir()) < 60e6


@pytest.mark.parametrize("filler", ["word ", "x", "退", "\ud83d", "[SEP] "])
def test_the_network_reads_a_bounded_part_of_any_text_and_both_ends_of_a_message(filler):
    long = filler * (32_000 // len(filler))
    message = f"hello {long} goodbye"
    encoded = encode(reader.load()[1], long, message, long)
    read = [message[start:end].strip() for start, end in encoded.places.values()]
    assert (len(encoded.ids) < 180, encoded.ids.count(2)) == (True, 3)
    assert (read[0], read[-1]) == ("hello", "goodbye")
