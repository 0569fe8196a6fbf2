"""What the studio reads and does. These routes serve its page alone, and may change with it."""

from fastapi import APIRouter, Depends

from autograms_sheet.server.access import require_operator
from autograms_sheet.server.routes.studio import frame
from autograms_sheet.server.routes.studio.screens import SCREENS

router = APIRouter(prefix="/api/studio", dependencies=[Depends(require_operator)], include_in_schema=False)
for each in (frame.router, *(screen.router for screen in SCREENS)):
    router.include_router(each)
