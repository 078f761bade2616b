"""Files of evidence, as other programs save them."""

from zipfile import ZipFile

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

PAGE = "<html><head><title>Vote</title>{}</head><body><article><p>On 2021-03-04 it passed.</p></article></body></html>"


def save_pdf(path, text, properties=None):
    pdf = PdfWriter()
    pdf.add_metadata(properties or {})
    page = pdf.add_blank_page(200, 200)
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    page[NameObject("/Resources")][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
    content = ContentStream(None, pdf)
    content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(content)
    pdf.write(path)


def save_word(path, text, properties=""):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with ZipFile(path, "w", compression=8) as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{space}"><p><r><t>{text}</t></r></p></document>')
        archive.writestr("docProps/core.xml", properties)
