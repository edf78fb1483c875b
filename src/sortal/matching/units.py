"""Units of measure as buyers and shops write them, in Portuguese, English, Spanish, French, German and Russian.

The lists are model-written. A units library does not fit here: it knows neither `cx`, `pol` and `ui` nor the plurals
of other languages, and it would read `a`, `c` and `de` in running text as units.
"""

from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    factor: float  # To grams, millilitres, millimetres and so on.
    tolerance: float = 0.0  # Shops round what they convert: 12 oz is sold as 340 g.


LARGEST_DOSE = 2.0  # Grams. A larger mass is that of a pack, and says nothing against a concentration.
_ROUNDED = 0.02
_SPELLINGS = {
    Unit("mass", 1e-6): "mcg ug µg μg micrograma microgramas microgram micrograms мкг",
    Unit("mass", 1e-3): "mg mgs miligrama miligramas milligram milligrams мг",
    Unit("mass", 1): "g gr grs gm grama gramas gram grams gramo gramos gramm grammes г гр",
    Unit("mass", 1e3): "kg kgs kilo kilos quilo quilos quilograma quilogramas kilograma kilogram kilograms кг",
    Unit("mass", 1e6): "ton tonelada toneladas tonne tonnes",
    Unit("mass", 28.3495, _ROUNDED): "oz ounce ounces",
    Unit("mass", 453.592, _ROUNDED): "lb lbs pound pounds",
    Unit("volume", 1e-3): "ul µl μl mcl microlitro microlitros",
    Unit("volume", 1): "ml mls cc cm3 cm³ mililitro mililitros milliliter milliliters millilitre millilitres мл",
    Unit("volume", 10): "cl",
    Unit("volume", 100): "dl",
    Unit("volume", 1e3): "l lt lts ltr litro litros liter liters litre litres л",
    Unit("volume", 1e6): "m3 m³",
    Unit("volume", 29.5735, _ROUNDED): "floz",
    Unit("volume", 3785.41, _ROUNDED): "gal gallon gallons",
    Unit("length", 1e-3): "µm μm micra micras micron microns",
    Unit("length", 1): "mm milimetro milimetros milímetro milímetros millimeter millimeters мм",
    Unit("length", 10): "cm cms centimetro centimetros centímetro centímetros centimeter centimeters см",
    Unit("length", 1e3): "m mt mts metro metros meter meters metre metres м",
    Unit("length", 1e6): "km км",
    Unit("length", 25.4, _ROUNDED): "\" ” ″ '' pol polegada polegadas in inch inches pulgadas zoll",
    Unit("length", 304.8, _ROUNDED): "ft foot feet",
    Unit("area", 1): "mm2 mm²",
    Unit("area", 100): "cm2 cm²",
    Unit("area", 1e6): "m2 m²",
    Unit("concentration", 0.01): "%",  # Grams in a millilitre or in a gram: 0.9% is 9 mg/ml.
    Unit("activity", 1): "ui iu ме",
    Unit("equivalents", 1): "meq",
    Unit("gauge", 1): "gau gauge ga",
    Unit("wire gauge", 1): "awg",
    Unit("french gauge", 1): "fr french",
    Unit("voltage", 1): "v volt volts vac vdc",
    Unit("voltage", 1e3): "kv",
    Unit("power", 1): "w watt watts вт",
    Unit("power", 1e3): "kw квт",
    Unit("apparent power", 1): "va",
    Unit("apparent power", 1e3): "kva",
    Unit("horsepower", 1): "cv hp",
    Unit("cooling", 1): "btu btus",
    Unit("current", 1): "ampere amperes ampères amps",
    Unit("charge", 1): "mah",
    Unit("charge", 1e3): "ah",
    Unit("frequency", 1): "hz",
    Unit("frequency", 1e6): "mhz",
    Unit("frequency", 1e9): "ghz",
    Unit("data", 1, 0.03): "mb мб",
    Unit("data", 1e3, 0.03): "gb гб",
    Unit("data", 1e6, 0.03): "tb тб",
    Unit("pixels", 1, 0.05): "mp megapixel megapixels",
    Unit("angle", 1): "° º graus",
    Unit("count", 1): "un und unds unid unids unidade unidades unit units pc pcs pç pçs peças pecas piece pieces pk "
    "pack ct count uds stk stück шт comprimidos comp cpr cápsulas capsulas caps tablets tabs capsules folhas fls "
    "sheets tiras doses",
    Unit("count", 12): "dz duzia duzias dúzia dúzias dozen",
}
UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}

# Words that announce a number: "caixa com 100", "pack of 6"; "nº 12", "tamanho 40".
_PACKS = (
    "caixa caixas cx cxa pacote pacotes pct pcte embalagem emb fardo cartela pote frasco kit "
    "box pack case bag caja paquete"
)
_SIZES = "nº n° n.º nr nro numero número tamanho tam calibre size talla taille größe размер №"
PACKS, SIZES = _PACKS.split(), _SIZES.split()
# A garment's sizes, in the order of size. G is the Portuguese L.
LETTER_SIZES = {
    spelling: rank
    for rank, spellings in enumerate(
        ["pp xs", "p s pequeno small", "m medio médio medium", "g l grande large", "gg xl xg", "xxl xgg"]
    )
    for spelling in spellings.split()
}
