"""Columns of names, addresses and ids, which a condition would print however often each repeats."""

import re

import polars as pl

from truerate.io.identifiers import is_scale, possible_codes, words_of


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_PERSON = _any_of(
    """account acct agent analyst annotator applicant approver assignee athlete attendee author beneficiary
    borrower buyer caller candidate cardholder caregiver claimant client clinician coach creator cust customer
    defendant doctor donor driver emp employee guardian guest holder household individual inspector kunden?
    labell?er manager member nurse officer operator owner participant passenger patient person physician player
    policyholder pupil radiologist rater recipient rep reporter resident respondent reviewer rider salesperson
    seller sender speaker staff student subj subject subscriber supervisor surgeon teacher technician tenant
    therapist user visitor voter who worker mother father spouse kin pat pt
    cliente paciente usuario mitarbeiter"""
)
_ID = _any_of("ids? u?uid guid pid identifier ssn mrn npi nino iban passport imei vin cpf dni login dob")
_NAME = _any_of(
    """names? (?:first|last|full|given|family|middle|maiden|nick|sur|fore|user|screen|display|f|l)name initials
    nm vorname nachname naam nom prenom nombre apellidos? nome cognome handle имя фамилия фио 姓名 氏名"""
)
_ADDRESS = _any_of(
    """(?:e?mail|home|street|ip|mac)?addr(?:ess)? street e?mail (?:tele|cell|mobile)?phone mobile tel fax ipv?
    zip(?:code)? post(?:al)?code postal plz adresse? anschrift strasse telefono? direccion correo"""
)
_NUMBER = _any_of("no nr num number nummer code key ref reference token hash")
_NUMBERED = _any_of(
    "case card record order invoice policy claim serial security insurance nhs licen[cs]e tax"
)
# What a name, a code or a few capitalised words stand for when they are an ordinary category.
_THING = _any_of(
    """airline airport algorithm area band brand branch breed browser campaign carrier category channel city class
    cluster colou?r company condition continent country county course currency day department dept device
    diagnosis disease district division drug education event experiment feature gene genre hospital icd industry
    item job language level line location make market medication method metric model month nationality occupation
    os package plan plant platform procedure product program(?:me)? project province race ethnicity reason region
    role school season sector segment service shop site size sku source species stage state station status store
    tariff team test tier town treatment type unit university variant variety version ward warehouse weekday zone"""
)
# Words that may follow without changing what a column holds.
_TAIL = rf"(?: (?:{_NUMBER}|line|hashed|masked|raw|clean|text|str|value|full|first|last|home|work|x|y))*"

# These match the words of a column's name, joined by spaces.
_NAMED_ID = re.compile(
    rf"\b{_ID}{_TAIL}$|^id\b|. key$|^{_PERSON}$|\b(?:{_PERSON}|{_NUMBERED}) ?(?:{_ID}|{_NUMBER}){_TAIL}$"
    rf"|\b(?:{_THING}|session|row)id$"
)
_NAMED_ADDRESS = re.compile(rf"\b{_PERSON}?{_ADDRESS}{_NUMBER}?{_TAIL}$")
_NAMED_PERSON = re.compile(
    rf"\b(?:{_PERSON}?{_NAME}|{_PERSON}){_TAIL}$|^{_NAME} |\b(?:[a-z]+ed|sold|seen|paid) (?:by|to)$"
)
_NAMED_THING = re.compile(rf"\b{_THING}(?: ?{_NAME}| code)?$|^{_NAME} (?:of )?{_THING}$")
# These may name people or not, so the values decide.
_NAMED_EITHER = re.compile(r"^(?:is|has) |\b(?:group|file|target|label|field|column) name$|^user agent$")
_NAMED_COUNT = re.compile(r"^(?:n|num|number|count|total|has|is)\b.* |\b(?:per|since)\b")

# Values that say something about a person, and not who it is.
_ANSWERS = (
    "(?i)^"
    + _any_of(
        r"""[01](?:\.0)? y n yes no true false none unknown other na n/a \? male female new returning existing
    regular business private home work valid invalid verified unverified"""
    )
    + "?$"
)
# One such value gives a column away.
_CERTAIN = "(?i)" + _any_of(
    r"""[\w.+-]@[\w-]+\.[a-z] \b\d{3}-\d\d-\d{4}\b \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-
    \(?\b\d{3}\)?[\s.-]\d{3}[\s.-]\d{4}\b ^\+\d[\d\s().-]{8,}$"""
)
_STREET = _any_of(
    "street st road rd avenue ave lane ln drive dr boulevard blvd way court ct place pl square terrace close"
)
# These count where half of the distinct values match, under a name that is no ordinary category's.
_LIKELY = "(?i)" + _any_of(
    rf"""\b\d+[a-z]?,?\s.*\s{_STREET}\b (?:stra(?:ss|ß)e|str\.|weg|gasse|platz|straat|\b{_STREET}),?\s\d
    \b(?:rue|calle|avenida|via|rua)\s.*\d \d,?\s(?:rue|calle)\s ^(?:mrs?|ms|miss|dr|prof)\.?\s\pL ^@\w
    ^(?:\d{{1,3}}\.){{3}}\d{{1,3}}$ ^(?:[0-9a-f]{{0,4}}:){{3,}}[0-9a-f]+$ ^[0-9a-f]{{8,}}$
    ^(?:{_PERSON}|name|id)(?:[\s_#-]*\d+|[\s_#-][a-z])$ ^[a-z]+[_#-]?\d{{3,}}[a-z]?$ ^[a-z]{{2}}\d\d[a-z\d\s]*\d{{4}}
    ^\d{{3,}}(?:[1-9]\d|\d[1-9])$ ^\(?0\d+\)?[\s/-][\d\s-]{{6,}}$ ^\d{{3}}-\d{{4}}$ ^(?:\d{{3,4}}[\s-]){{2,}}\d{{3,4}}$
    ^[a-z]+[_#-][a-z\d-]*\d{{3}}[a-z\d-]*$"""
)
_COMMON_NAME = (
    r"(?i)(?:^|[\s,._])"
    + _any_of(
        """aaron adam ahmed aisha alan alex ali alice amanda amy ana andrea andrew angela ann anna anne anthony
    antonio barbara ben betty bob brian carl carla carlos carol charles chris christopher claire dan daniel dave
    david deborah diana elena elizabeth emily emma eric erin eva eve fatima frank george grace hannah hans heidi
    helen henry ivan jack jacob james jane jason jean jennifer jessica jim joe john jos[eé] joseph juan judy
    julia karen kate kevin laura li liam linda lisa lucas lucy luis margaret mar[ií]a marie mark mary matthew mei
    michael michelle mike mohammed muhammad nancy nina noah olga oliver olivia omar patricia paul pedro peter
    pierre priya rachel rahul raj richard robert ryan sam sara sarah sofia sophie stephen steve steven susan
    thomas tim tom wei william yuki zoe anderson chen davis garc[ií]a gonzalez hernandez johnson jones khan kim
    kumar lee liu lopez martinez meyer miller moore m[uü]e?ller nguyen patel rodriguez rossi sato schmidt silva
    singh smith tanaka taylor wang williams wilson zhang"""
    )
    + r"(?:$|[\s,._\d])"
)
# A first and a last name, or a code such as P07.
_NAME_SHAPE = r"^\p{Lu}[\pL.'’][\w'’-]*(?:,? (?:\p{Ll}{2,3} )*\p{Lu}[\pL.'’][\w'’-]*){1,3}$|^[PpUu][_-]?\d+$"
# Ordinary categories are seldom so many and nearly all of that shape.
_MANY_NAMES = 6
_SAMPLED_ROWS, _SAMPLED_VALUES = 100_000, 2_000


def is_personal(series: pl.Series) -> bool:
    """Whether a column holds names, addresses or ids, by its own name or by its values."""
    values = possible_codes(series)
    if values is None or not len(values):
        return False
    name = " ".join(words_of(series.name))
    if (step := len(values) // _SAMPLED_ROWS | 1) > 1:
        values = values.gather_every(step)
    return (
        _has_personal_numbers(name, values) if values.dtype.is_numeric() else _has_personal_text(name, values)
    )


def _has_personal_numbers(name: str, values: pl.Series) -> bool:
    low, high = float(values.min()), float(values.max())  # type: ignore[arg-type]
    if 0 <= low <= high <= 1 or _NAMED_COUNT.search(name):
        return False
    if _NAMED_ID.search(name) or (high >= 1000 and _NAMED_ADDRESS.search(name)):
        return True
    # Amounts of nine digits or more vary in length, or are rounded.
    is_code = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 100 != 0).any()
    return is_code and not is_scale(name.split())


def _has_personal_text(name: str, values: pl.Series) -> bool:
    text = pl.first().cast(pl.String).str.strip_chars()
    patterns = _ANSWERS, _CERTAIN, _LIKELY, _COMMON_NAME, _NAME_SHAPE
    distinct = values.unique(maintain_order=True).head(_SAMPLED_VALUES).to_frame("text")
    matches = distinct.select(
        text.str.contains(each).alias(str(at)) for at, each in enumerate(patterns)
    ).to_numpy()
    matches = matches[~matches[:, 0], 1:]
    if not len(matches):
        return False
    certain, likely, common_names, shaped = matches.mean(axis=0)
    if certain or _NAMED_ID.search(name) or _NAMED_ADDRESS.search(name):
        return True
    if _NAMED_THING.search(name) or is_scale(name.split()[-1:]):
        return False
    return bool(
        (_NAMED_PERSON.search(name) and not _NAMED_EITHER.search(name))
        or likely >= 0.5
        or common_names >= 0.2
        or (len(matches) >= _MANY_NAMES and shaped >= 0.8)
    )
