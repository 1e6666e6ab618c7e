import pytest
from PIL import ExifTags, Image

from clickwise import InputError
from clickwise.steps import Screenshot, screenshot


def test_transparency_is_backed_with_white(tmp_path):
    image = Image.new("RGBA", (2, 1))
    image.putdata([(0, 0, 0, 0), (255, 0, 0, 128)])
    image.save(tmp_path / "a.png")
    for source in (tmp_path / "a.png", (tmp_path / "a.png").read_bytes(), image):
        pixels = Screenshot.of(source).pixels()
        assert [pixels.getpixel((x, 0)) for x in (0, 1)] == [(255, 255, 255), (255, 127, 127)]


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_a_screenshot_is_upright(tmp_path, suffix):
    image, exif = Image.new("RGB", (40, 20)), Image.Exif()
    image.paste("white", (0, 0, 20, 20))
    exif[ExifTags.Base.Orientation] = 6  # turn clockwise, so that the left half is on top
    image.save(path := tmp_path / f"a.{suffix}", exif=exif)
    shot = Screenshot.of(path)
    assert shot.size == (20, 40)
    assert shot.pixels().getpixel((10, 5))[0] > 200 > 50 > shot.pixels().getpixel((10, 35))[0]


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.new("I;16", (2, 2), 128 * 257).save(tmp_path / "a.png")
    assert Screenshot.of(tmp_path / "a.png").pixels().getpixel((0, 0)) == (128, 128, 128)


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(screenshot, "MAX_PIXELS", 99)
    Image.new("RGB", (10, 10)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="over 99 pixels"):
        Screenshot.of(tmp_path / "a.png")
