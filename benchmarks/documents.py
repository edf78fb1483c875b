"""CPU time and memory of reading made-up NF-e invoices and OCDS packages: `python -m benchmarks.documents [N...]`."""

import json
import resource
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from sortal.tables import open_table

ITEMS = 5  # Of each invoice or process.


def write_invoices(path, count):
    items = "".join(
        f'<det nItem="{n}"><prod><cProd>{n}</cProd><xProd>CANETA ESFEROGRÁFICA AZUL {n}</xProd><NCM>96081000</NCM>'
        "<uCom>UN</uCom><qCom>10</qCom><vUnCom>1.50</vUnCom><vProd>15.00</vProd></prod>"
        "<imposto><ICMS><ICMS00><vBC>15.00</vBC><vICMS>2.70</vICMS></ICMS00></ICMS></imposto></det>"
        for n in range(1, ITEMS + 1)
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for key in range(count):
            invoice = f'<infNFe Id="NFe{key:044}"><ide><dhEmi>2025-01-31T10:00:00-03:00</dhEmi></ide>{items}</infNFe>'
            archive.writestr(f"{key}.xml", f'<NFe xmlns="http://www.portalfiscal.inf.br/nfe">{invoice}</NFe>')


def write_package(path, count):
    unit = {"name": "box", "value": {"amount": 1.5, "currency": "BRL"}}
    items = [{"id": n, "description": f"Blue ballpoint pens {n}", "quantity": 10, "unit": unit} for n in range(ITEMS)]
    sections = json.dumps({"tender": {"items": items}, "awards": [{"id": 1, "items": items}]})[1:]
    with path.open("w") as file:
        file.write('{"releases": [')
        file.writelines(f'{"," * bool(n)}{{"ocid": "ocds-x-{n}", {sections}' for n in range(count))
        file.write("]}")


def measure(path):
    start = time.process_time()
    rows = open_table(path).read().num_rows
    return rows, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, write in (("invoices.zip", write_invoices), ("package.json", write_package)):
            for count in map(int, sys.argv[1:] or (5_000, 50_000)):
                write(path := Path(folder, name), count)
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    rows, seconds, megabytes = fresh.submit(measure, path).result()
                print(f"{name}: {count:,} documents, {rows:,} rows, {seconds:.1f} s of CPU, {megabytes:.0f} MB at most")


if __name__ == "__main__":
    main()
