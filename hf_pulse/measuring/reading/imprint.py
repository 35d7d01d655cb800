"""The seller that a letter-style invoice declares, wherever on the page: its first lines often name the customer."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .grounding import plain, same_name, words_of
from .passages import Placed

# All as `words_of` spells them.
LEGAL_FORM = re.compile(
    r"\b(?:ltd|limited|llc|llp|inc|corp|plc|gmbh|ag|kg|ug|ohg|sarl|sas|srl|s r l|spa|s p a|s a|s l|b v|bv|n v|ab|oy|"
    r"aps|pty|pte|pvt|bhd|sdn|lda|ltda|z o o|s r o|kft|enterprise)\b"
)
_SELLER = re.compile(
    r"\b(?:sold by|seller|vendor|supplier|issued by|bill from|payable to|in favou?r of|account (?:holder|name)|"
    r"verkaufer|lieferant|rechnungssteller|kontoinhaber|vendeur|fournisseur|emetteur|titulaire du compte|emisor|"
    r"vendedor|proveedor|fornitore|cedente|leverancier|verkoper|t n v|sprzedawca)$"
)
_CUSTOMER = re.compile(
    r"\b(?:(?:bill|billed|sold|ship|invoice|deliver) to|(?:billing|shipping|delivery) address|attn|customer|buyer|"
    r"kunde|kaufer|\w*empfanger|rechnungsadresse|client|acheteur|destinataire|factur\w* a|cliente|klant|nabywca)"
    r"(?: address| name)?$"
)
_THIRD_PARTY = re.compile(r"bank|banque|banco|banca|sparkasse|\b(?:powered|printed|generated|created) (?:by|with)")
_REGISTERED = re.compile(
    r"\b(?:au capital|siege social|rcs|siret|hr[ab]|amtsgericht|registergericht|geschaftsfuhr\w+|vorstand|kvk|"
    r"reg(?:istere)?d (?:office|in)|registro mercantil|cap(?:itale)? soc\w*|krs)\b"
)
_SITE = re.compile(r"(?i)(?:www\.|//|@)(?:[\w-]+\.)*?([\w-]+)\.[a-z]{2,3}\b")
_BREAK = re.compile(r"  |\s[-–−·|•]\s|\s?:\s?|\s(?=au capital)|(?<=\bby)\s")
_FOOT, _LETTERHEAD, _MOST_WORDS, _ENOUGH = 0.85, 0.1, 6, 3


class Seller(NamedTuple):
    """`signs` weighs what marks it as the seller."""

    name: str
    placed: Placed
    signs: int


def declared_seller(lines: Sequence[Placed]) -> Seller | None:
    """`lines` are a page's, from its top down. None unless one name has clearly more signs than any other."""
    sites = {"".join(words_of(site)) for placed in lines for site in _SITE.findall(placed.line.text)}
    named: list[list[tuple[str, Placed, set[str]]]] = []
    for mention in _mentions(lines):
        same = next((group for group in named if same_name(_bare(group[0][0]), _bare(mention[0]))), None)
        named.append([mention]) if same is None else same.append(mention)
    sellers = []
    for group in named:
        signs = set.union(*(its for _, _, its in group))
        signs |= {"site"} if sites & {_bare(group[0][0]).replace(" ", ""), _bare(group[0][0]).split()[0]} else set()
        weight = len(signs) + 2 * ("labelled" in signs) + ("foot" in signs) + bool(group[1:])
        sellers += [] if "customer" in signs else [Seller(*group[0][:2], weight)]
    most = max([_ENOUGH, *(seller.signs for seller in sellers)])
    best = [seller for seller in sellers if seller.signs == most]
    return best[0] if len(best) == 1 else None


def _mentions(lines: Sequence[Placed]) -> Iterator[tuple[str, Placed, set[str]]]:
    """Each name of a company, with its line and the signs that it has there."""
    for at, placed in enumerate(lines):
        pieces, box = [piece.strip(" ,*") for piece in _BREAK.split(placed.line.text)], placed.line.box
        above = [one.line.text for one in lines[max(at - 2, 0) : at] if _is_over(one, placed)]
        is_registered = any(_REGISTERED.search(plain(one.line.text)) for one in lines[at : at + 3])
        for place, piece in enumerate(pieces):
            labels = [plain(pieces[place - 1])] if place else []
            labels += [plain(text) for text in above[-1:] if "  " not in text and len(words_of(text)) <= 9]
            signs = {
                "labelled": any(map(_SELLER.search, labels)),
                "customer": any(map(_CUSTOMER.search, labels)),
                "foot": box[1] > _FOOT,
                "letterhead": box[3] < _LETTERHEAD,
                "registered": is_registered,
                "return address": not place and box[3] < 0.3 and _is_return_address(placed.line.text),
            }
            is_company = signs["labelled"] or LEGAL_FORM.search(" ".join(words_of(piece)[-2:]))
            if is_company and _is_name(piece) and not _THIRD_PARTY.search(" ".join([*labels[:place], plain(piece)])):
                yield piece, placed, {sign for sign, holds in signs.items() if holds}


def _is_over(upper: Placed, lower: Placed) -> bool:
    (left, top, right, bottom), below = upper.line.box, lower.line.box
    return left < below[2] and below[0] < right and below[1] - bottom < 2 * (bottom - top)


def _is_return_address(text: str) -> bool:
    """A name, a street and a town on one line, as above a window envelope's address."""
    return bool(re.search(r"\s[-–·|•]\s.*\d.*\s[-–·|•]\s.*\d{4}", text))


def _is_name(piece: str) -> bool:
    words = words_of(piece)
    is_wordy = sum(map(str.isalpha, piece)) > 3 * sum(map(str.isdecimal, piece))
    return bool(_bare(piece)) and len(words) <= _MOST_WORDS and is_wordy and not piece[0].islower()


def _bare(name: str) -> str:
    return " ".join(LEGAL_FORM.sub("", plain(name)).removesuffix("private ").split())
