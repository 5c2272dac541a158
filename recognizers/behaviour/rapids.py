"""The names of the GLOBEM features that the published methods read. A column is a base, a colon and a segment."""

from collections.abc import Iterable, Sequence

QUARTERS = ("night", "morning", "afternoon", "evening")
DAILY = (*QUARTERS, "allday")
FORTNIGHT = "14dhist"
_PREFIXES = {
    "barnett": "f_loc:phone_locations_barnett_",
    "doryab": "f_loc:phone_locations_doryab_",
    "locmap": "f_loc:phone_locations_locmap_",
    "screen": "f_screen:phone_screen_rapids_",
    "sleep": "f_slp:fitbit_sleep_intraday_rapids_",
    "nights": "f_slp:fitbit_sleep_summary_rapids_",
    "steps": "f_steps:fitbit_steps_intraday_rapids_",
    "bluetooth": "f_blue:phone_bluetooth_doryab_",
    "calls": "f_call:phone_calls_rapids_",
}


def named(**sources: str) -> list[str]:
    return [_PREFIXES[source] + name for source, names in sources.items() for name in names.split()]


def across(bases: Iterable[str], *segments: str) -> list[str]:
    return [f"{base}:{segment}" for base in bases for segment in segments]


def is_rapids(column: str) -> bool:
    return column.startswith("f_") and column.count(":") == 2


def segment(column: str) -> str:
    return column.rpartition(":")[2] if ":" in column else "allday"


def sensor(column: str) -> str:
    """What a name starts with, such as `f_loc`, `actigraphy` or `hours`."""
    return column.partition(":" if is_rapids(column) else "_")[0]


def among(published: Sequence[str], available: Sequence[str]) -> list[str]:
    """A method's published inputs, as far as the study has them. A study with none offers its own features."""
    known = set(available)
    return [name for name in published if name in known] or list(available)


CANZIAN = named(
    barnett="disttravelled maxdiam rog stdflightlen maxhomedist circdnrtn", doryab="numberofsignificantplaces"
)
_SPREAD = "loglocationvariance numberofsignificantplaces locationentropy normalizedlocationentropy movingtostaticratio"
SAEB = named(barnett="hometime circdnrtn disttravelled", doryab=_SPREAD, screen="sumdurationunlock countepisodeunlock")
FARHAN = named(
    barnett="disttravelled hometime",
    doryab=f"{_SPREAD} avgspeed",
    steps="sumdurationactivebout sumdurationsedentarybout",
)
WAHLE = named(
    barnett="hometime maxdiam disttravelled",
    doryab="loglocationvariance",
    screen="sumdurationunlock",
    steps="sumdurationactivebout",
    calls="incoming_count outgoing_count",
)
LU = FARHAN + named(sleep="sumdurationawakeunifiedmain countepisodeawakeunifiedmain avgdurationasleepunifiedmain")
WANG = named(
    barnett="hometime",
    doryab="numberofsignificantplaces",
    locmap="duration_in_locmap_study",
    screen="sumdurationunlock sumdurationunlock_locmap_study sumdurationunlock_locmap_living",
    nights="sumdurationinbedmain firstbedtimemain firstwaketimemain",
    steps="sumdurationsedentarybout",
)
_OF_BOTH = named(
    doryab="""timeathome locationentropy avglengthstayatclusters movingtostaticratio numberlocationtransitions
    numberofsignificantplaces outlierstimepercent radiusgyration""",
    locmap="""duration_in_locmap_study percent_in_locmap_study duration_in_locmap_exercise percent_in_locmap_exercise
    duration_in_locmap_greens percent_in_locmap_greens""",
    screen="avgdurationunlock stddurationunlock countepisodeunlock sumdurationunlock",
    sleep="""maxdurationasleepunifiedmain countepisodeasleepunifiedmain countepisodeawakeunifiedmain
    ratiodurationasleepunifiedwithinmain sumdurationasleepunifiedmain sumdurationawakeunifiedmain""",
    steps="avgdurationactivebout avgdurationsedentarybout countepisodeactivebout countepisodesedentarybout sumsteps",
    bluetooth="""countscansmostfrequentdeviceacrossdatasetothers countscansmostfrequentdeviceacrossdatasetown
    meanscansothers meanscansown uniquedevicesothers uniquedevicesown""",
    calls="""incoming_count incoming_distinctcontacts incoming_sumduration missed_count outgoing_count
    outgoing_distinctcontacts outgoing_sumduration""",
)
_OF_XU = named(barnett="circdnrtn", doryab="loglocationvariance totaldistance")
XU_INTERPRETABLE = _OF_BOTH + _OF_XU
CHIKERSAL = _OF_BOTH + named(
    doryab="""timeattop1location timeattop2location timeattop3location maxlengthstayatclusters minlengthstayatclusters
    stdlengthstayatclusters normalizedlocationentropy""",
    screen="maxdurationunlock mindurationunlock firstuseafter00unlock",
    sleep="""avgdurationasleepunifiedmain avgdurationawakeunifiedmain mindurationasleepunifiedmain
    mindurationawakeunifiedmain maxdurationawakeunifiedmain ratiocountasleepunifiedwithinmain
    ratiocountawakeunifiedwithinmain ratiodurationawakeunifiedwithinmain""",
    steps="maxdurationsedentarybout mindurationsedentarybout maxdurationactivebout mindurationactivebout",
)
XU_PERSONALIZED = CHIKERSAL + _OF_XU

DEEP_RAW = named(
    screen="""countepisodeunlock_locmap_exercise:afternoon countepisodeunlock_locmap_greens:night
    firstuseafter00unlock_locmap_exercise:allday firstuseafter00unlock_locmap_exercise:night
    firstuseafter00unlock_locmap_home:night maxdurationunlock_locmap_exercise:evening
    maxdurationunlock_locmap_greens:allday maxdurationunlock_locmap_greens:night maxdurationunlock_locmap_home:night
    maxdurationunlock_locmap_study:evening mindurationunlock_locmap_exercise:evening
    mindurationunlock_locmap_exercise:morning stddurationunlock_locmap_exercise:evening
    stddurationunlock_locmap_home:night sumdurationunlock_locmap_exercise:night sumdurationunlock_locmap_home:night
    sumdurationunlock_locmap_living:night""",
    sleep="""maxdurationasleepunifiedmain:night maxdurationawakeunifiedmain:night mindurationasleepunifiedmain:afternoon
    mindurationasleepunifiedmain:night sumdurationasleepunifiedmain:allday""",
    nights="""avgdurationasleepmain:allday avgdurationinbedmain:allday lastbedtimemain:allday
    sumdurationasleepmain:allday sumdurationinbedmain:allday""",
    steps="""countepisodesedentarybout:evening maxdurationactivebout:morning maxsteps:evening
    mindurationactivebout:evening""",
    bluetooth="uniquedevicesown:night",
    calls="incoming_distinctcontacts:afternoon",
)
DEEP_NORMALIZED = named(
    doryab="""locationentropy:afternoon loglocationvariance:allday minlengthstayatclusters:afternoon
    outlierstimepercent:morning radiusgyration:allday""",
    screen="""avgdurationunlock_locmap_exercise:evening avgdurationunlock_locmap_greens:night
    firstuseafter00unlock_locmap_exercise:allday maxdurationunlock_locmap_exercise:afternoon
    maxdurationunlock_locmap_exercise:evening maxdurationunlock_locmap_exercise:night
    maxdurationunlock_locmap_greens:evening sumdurationunlock_locmap_home:morning""",
    sleep="""maxdurationawakeunifiedmain:afternoon ratiodurationasleepunifiedwithinmain:afternoon
    ratiodurationawakeunifiedwithinmain:afternoon""",
    steps="countepisodesedentarybout:afternoon maxdurationsedentarybout:night stdsteps:morning",
    bluetooth="countscansmostfrequentdeviceacrossdatasetown:night",
    calls="outgoing_count:afternoon",
)
