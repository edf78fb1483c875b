"""Masking personal data in free text. Fields about persons are never read, but descriptions can name them too."""

import pyarrow as pa
import pyarrow.compute as pc

MASK = "[removed]"

# Model-written lists of common names, less those that are also everyday words for goods.
_GIVEN = """adriana adriano alexandre aline amanda ana anderson andr[eé] andr[eé]ia ant[oô]ni[ao] aparecida arthur
beatriz benedit[ao] bianca brun[ao] camila carla carlos cl[aá]udi[ao] c[ií]cer[ao] cristiane daniel daniela davi diego
edson eduard[ao] eliane f[aá]bio fabiana felipe fernand[ao] francisc[ao] gabriel gabriela geraldo guilherme gustavo
helena henrique isabel j[eé]ssica joana jo[aã]o joaquim jorge jos[eé] josefa j[uú]li[ao] juliana larissa leandro
leonardo let[ií]cia lucas l[uú]cia lucian[ao] lu[ií][sz] luzia manoel manuel marcelo m[aá]rci[ao] marcos maria mariana
m[aá]rio mat[h]?eus miguel patr[ií]cia paul[ao] pedro rafael rafaela raimund[ao] renat[ao] ricardo rita robert[ao]
rodrigo samuel sandra sebasti[aã]o s[eé]rgio simone s[oô]nia tere[sz]inha t[h]?iago vanessa vera vin[ií]cius v[ií]tor"""
_FAMILY = """almeida alves andrade ara[uú]jo azevedo barbosa barros batista bezerra borges cardoso carvalho castro
cavalcante concei[cç][aã]o correia costa cunha dias duarte farias fernandes ferreira freitas gomes gon[cç]alves jesus
lima lopes machado marques martins medeiros melo mendes miranda monteiro mora[ei]s moreira moura nascimento nogueira
nunes oliveira pereira pinheiro pinto ramos reis ribeiro rocha rodrigues santana santos silva soares sou[sz]a tavares
teixeira vieira"""
_ROLE = (
    r"(?:paciente|servidora?|funcion[aá]ri[ao]|alun[ao]|benefici[aá]ri[ao]|menor|usu[aá]ri[ao]|senhora?|"
    r"em favor d[aeo]|sra?|dra?)"
)
_CPF = r"\d{3}[. ]?\d{3}[. ]?\d{3}[-./ ]?\d{2}\b"
_CPF_WORD = r"CPF(?:/MF)?[^\d]{0,14}"


def _any(names: str) -> str:
    return f"(?:{'|'.join(names.split())})"


# A role word needs a known name after it, since "paciente adulto" describes equipment.
_PATTERNS = [
    (rf"(?:\pL+ +){{0,5}}\pL+[-,;:( ]+(?:(?:inscrit|portador)\pL* +(?:\pL+ +)?)?{_CPF_WORD}{_CPF}", MASK),
    (rf"{_CPF_WORD}{_CPF}|\b\d{{3}}\.\d{{3}}\.\d{{3}}-\d\d\b|\b\d{{9}}-\d\d\b", MASK),
    (r"[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+|\(\d\d\) ?9? ?\d{4}[- ]\d{4}\b", MASK),
    (rf"\b({_ROLE}[.:]? +){_any(_GIVEN)}(?: +\pL+){{1,5}}", rf"\1{MASK}"),
    (
        r"\b((?:sra?|dra)\. +|(?:paciente|servidora?|benefici[aá]ri[ao]) +de +nome:? +)\pL{3,}(?: +\pL+){1,4}",
        rf"\1{MASK}",
    ),
    (rf"(^|\PL){_any(_GIVEN)}(?: +\pL+){{0,4}} +{_any(_FAMILY)}($|\PL)", rf"\1{MASK}\2"),
]


def without_persons(texts: pa.Array) -> pa.Array:
    """Mask what looks like a CPF, an e-mail address, a phone number or a person's name."""
    for pattern, replacement in _PATTERNS:
        texts = pc.replace_substring_regex(texts, f"(?i){pattern}", replacement)
    return texts
