"""Spellings of one name join, and different names never do."""

import random
import string

import pytest

from hf_pulse.measuring.values.names import unified


@pytest.mark.parametrize(
    "names",
    [
        "Corner Café|CORNER CAFE Ltd|Comer Cafe|The Corner Cafe, Inc.|CornerCafe",
        "MR. D.I.Y. (M) SDN BHD|Mr DIY (M) Sdn. Bhd.|MR DIY M SDNBHD",
        "Lee Construction Company Ltd|LEE CONSTRUCTION|Lee Constrution Co.|Lee Consfruction|Lee Construcction",
        "Smith & Sons|Smith and Sons GmbH & Co. KG",
        "ALDI|Aldi|AIdi",
        "7-Eleven|7 ELEVEN",
    ],
)
def test_spellings_join(names):
    assert set(unified(names.split("|"))) == {names.split("|")[0]}


@pytest.mark.parametrize(
    "names",
    [
        "Lee Construction Company Ltd|Kim Construction Company Ltd|Lea Construction Company Ltd",
        "Anderson Bakery|Andersen Bakery|Harrison Bakery|Garrison Bakery",
        "Corner Cafe|Corner Cafe Supplies|Corner",
        "Warehouse 12|Warehouse 13|Warehouse 1.2|Warehouse",
        "INV-1l|INV-1i|A+|A-|-5|5||-",
        "パン屋さん|バン屋さん|किताब घर|कुतुब घर",
    ],
)
def test_different_names_stay_apart(names):
    assert unified(names.split("|")) == names.split("|")


def test_the_commonest_spelling_names_each_of_many_groups():
    rng = random.Random(0)
    shops = [f"{''.join(rng.choices(string.ascii_uppercase, k=9))} Trading" for _ in range(1000)]
    slipped = [f"{shop[:-3]}{shop[-2:]} ltd".lower() for shop in shops]
    assert unified([*slipped, *shops, *shops]) == shops * 3
