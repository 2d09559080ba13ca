"""LibreTranslate's `/translate_file` and `/download_file`."""

from functools import partial
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ..console import console
from ..documents.choosing import ADVICE_FOR, FORMAT_FOR
from ..documents.translating import Job
from ..errors import UserError
from ..translation.translator import Translator
from .detection import detect
from .directions import Direction
from .downloads import Download
from .endpoints import service_of
from .fields import Fields, missing
from .service import Service
from .texts import prose_of

MOST_ROWS = 200  # of those with findings
LONGEST_STEM = 100  # characters


class Upload:
    """Its name only chooses the format and names the result. Nothing is ever opened by it."""

    def __init__(self, fields: Fields) -> None:
        if not isinstance(file := fields.values.get("file"), UploadFile):
            raise missing("file")
        name = PureWindowsPath(file.filename or "")  # it knows both kinds of slash
        self.stem, self.suffix = "".join(filter(str.isprintable, name.stem))[:LONGEST_STEM], name.suffix.lower()
        if self.suffix not in FORMAT_FOR:
            advice = ADVICE_FOR.get(self.suffix, f"Its name must end in one of {' '.join(FORMAT_FOR)}.")
            raise UserError(f"The file's format is not supported. {advice}")
        self.file, self.name, self.format = file.file, self.stem + self.suffix, FORMAT_FOR[self.suffix]
        self.encoding, self.columns = fields.word("encoding", "") or None, fields.words("text_columns")

    def read(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def prose(self, translator: Translator) -> str:
        with console.capture():
            return prose_of(Job(translator, self.encoding, self.columns, {}), self.name, self.read(), self.format)

    def translate(self, direction: Direction, translator: Translator) -> tuple[Download, dict[str, Any]]:
        job = Job(translator, self.encoding, self.columns, direction.options, shows_progress=False)
        with console.capture() as notices:  # this thread's, which may quote the file: they go to its owner
            [content], review = job.run([job.document(self.name, self.read(), self.format)])
        flagged = [row for row in review.rows if row.findings]
        name = f"{self.stem}.{direction.target}{'.po' if self.suffix == '.pot' else self.suffix}"
        return Download(name, content), {
            "segments": len(review.rows),
            "segmentsToReview": len(flagged),
            "review": [row.as_dict() for row in flagged[:MOST_ROWS]],
            "notices": notices.get().splitlines(),
        }


async def translate_file(service: Service, fields: Fields, request: Request) -> Response:
    upload, source, target = Upload(fields), fields.word("source"), fields.word("target")
    if not (candidates := service.directions.into(target)):
        raise service.directions.missing(source, target)
    with service.accepted(is_long=True):
        async with service.open_files:
            service.downloads.require_room()
            if source == "auto":
                source = detect(await service.on_a_thread(candidates[0], upload.prose), candidates)[0]["language"]
            if not (direction := service.directions.find(source, target)):
                raise UserError(f"The file is in {source!r} already. Choose another source or target.")
            download, about = await service.on_a_thread(direction, partial(upload.translate, direction))
        url = request.url_for("download_file", token=service.downloads.add(download), name=quote(download.name, ""))
    return JSONResponse({"translatedFileUrl": str(url), **about})


async def download_file(request: Request) -> Response:
    """Always as bytes to save: a translated web page must not run as one of ours."""
    if not (download := service_of(request).downloads.fetch(request.path_params["token"])):
        raise HTTPException(404, "There is no such file. It may have expired, so send the original again.")
    disposition = f"attachment; filename*=UTF-8''{quote(download.name, '')}"
    return Response(
        download.content, headers={"Content-Disposition": disposition}, media_type="application/octet-stream"
    )
