"""Writes the pictures in fixtures/, with Pillow."""

from pathlib import Path

from PIL import Image

folder = Path(__file__).with_name("fixtures")
pixels = bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30, 255, 255, 255, 0, 0, 0])
picture = Image.frombytes("RGB", (3, 2), pixels)
later = {"save_all": True, "append_images": [Image.new("RGB", (3, 2), "yellow")]}
picture.save(folder / "rgb.bmp")
picture.convert("RGBA").save(folder / "rgba.bmp")
picture.quantize(6).save(folder / "palette.bmp")
picture.save(folder / "still.gif")
picture.save(folder / "moving.gif", **later)
picture.save(folder / "lossless.webp", lossless=True)
picture.save(folder / "moving.webp", lossless=True, **later)
