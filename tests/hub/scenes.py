"""Generated shop fronts, as files and as queries."""

import io

import cv2
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

import waysight
from waysight_io.street.facade import paint_facade

SHOPS = {"bakery": (45.0, 9.0), "books": (45.0005, 9.0), "cafe": (45.001, 9.0)}


def front(name):
    return paint_facade(name.title(), seed=7)


def view(name, angle_deg=3.0, scale=0.9):
    """The shop as a passing camera sees it."""
    grey = front(name)
    height, width = grey.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg, scale)
    return cv2.warpAffine(grey, turn, (width, height), borderValue=128)


def query(name, model=None, **capture):
    return waysight.encode(view(name), waysight.Capture(**capture), model=model)


def jpeg(grey, position=None, taken=None, offset=None, gps=None):
    exif = Image.Exif()
    if position:
        lat, lon = ((IFDRational(round(abs(angle) * 10**6), 10**6), 0, 0) for angle in position)
        exif.get_ifd(IFD.GPSInfo).update(
            {
                GPS.GPSLatitude: lat,
                GPS.GPSLatitudeRef: "NS"[position[0] < 0],
                GPS.GPSLongitude: lon,
                GPS.GPSLongitudeRef: "EW"[position[1] < 0],
                **(gps or {}),
            }
        )
    for tag, value in ((Base.DateTimeOriginal, taken), (Base.OffsetTimeOriginal, offset)):
        if value:
            exif.get_ifd(IFD.Exif)[tag] = value
    Image.fromarray(grey).save(content := io.BytesIO(), "JPEG", quality=90, exif=exif)
    return content.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def gpx(*points):
    """From (time, lat, lon)."""
    body = "".join(f'<trkpt lat="{lat}" lon="{lon}"><time>{time}</time></trkpt>' for time, lat, lon in points)
    return f'<?xml version="1.0"?><gpx version="1.1"><trk><trkseg>{body}</trkseg></trk></gpx>'
