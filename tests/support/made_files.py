"""Small files in each format, made from a few lines of their own markup."""

import io
import zipfile
import zlib

import docx
import pptx
import pypdf
from docx.oxml.parser import parse_xml
from openpyxl import Workbook
from PIL import Image
from pptx.util import Inches

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(data, change):
    """An Office file with `change` applied to the bytes of each part."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return file.getvalue()


def png():
    Image.new("RGB", (8, 8), "grey").save(file := io.BytesIO(), "PNG")
    file.seek(0)
    return file


def word(body, styles="", numbering=""):
    document = docx.Document()
    parts = {document.element.body: body, document.styles.element: styles}
    for parent, xml in (parts | {document.part.numbering_part.element: numbering}).items():
        for index, element in enumerate(list(parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>"))):
            parent.insert(index, element)
    return saved(document)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"


def page(body):
    return f"<!DOCTYPE html><meta charset=utf-8>{body}".encode()


def slide_with(text):
    """A deck, and its one slide, which has a box of text."""
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    text_box(slide, text, top=0)
    return deck, slide


def text_box(slide, text, top=2):
    box = slide.shapes.add_textbox(Inches(1), Inches(top), Inches(5), Inches(1))
    box.text_frame.text = text
    return box


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def image(x, y, width, height):
    return f"q {width} 0 0 {height} {x} {y} cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def checkered(x, y, width, height):
    pixels = ("00ff" * 10 + "ff00" * 10) * 10
    return f"q {width} 0 0 {height} {x} {y} cm BI /W 20 /H 20 /BPC 8 /CS /G /F /AHx ID {pixels}> EI Q "


def pdf(*pages, notes="", password=None, font="/Encoding/WinAnsiEncoding"):
    """`pages` are content streams, and `notes` the annotations of each. /Clear paints nothing, and /Off is a layer."""
    layer = f"{3 + 2 * len(pages)} 0 R"
    resources = (
        f"/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica{font}>>>>"
        f"/ExtGState<</Clear<</ca 0>>>>/Properties<</Off {layer}>>>>/Annots[{notes}]"
    )
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/OCProperties<</OCGs[{layer}]/D<</OFF[{layer}]>>>>>>".encode(),
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
    ]
    for stream in pages:
        content = zlib.compress(stream.encode("cp1252"))
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{resources}/Contents {len(objects) + 2} 0 R>>".encode()
        )
        objects.append(b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(content), content))
    objects.append(b"<</Type/OCG/Name(Draft)>>")
    data, index = b"%PDF-1.5\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    data += index + b"trailer\n<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))
    if password is None:
        return data
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()
