"""Write the icon in the formats that Windows and macOS need: python -m tests.tools.make_icons"""

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from tests.support import ROOT

SOURCE = ROOT / "resources" / "tokenizer_editor_resources" / "icons" / "app.svg"
SIZE = 1024

if __name__ == "__main__":
    image = QImage(SIZE, SIZE, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(SOURCE)).render(painter)
    for ending in (".ico", ".icns"):
        Image.frombytes("RGBA", (SIZE, SIZE), bytes(image.bits())).save(SOURCE.with_suffix(ending))
