"""The names that people give to columns and objects."""

import re
import unicodedata
from functools import lru_cache
from pathlib import PurePath


def _errors_of(*names: str) -> str:
    patterns = "{}err {}error e{} d{} {}unc {}uncertainty {}sigma err{} error{} sigma{} sig{} {}e"
    return " ".join(patterns.replace("{}", name) for name in names)


_ERROR = "err error sigma unc uncertainty e errors"
_FLUX = ("fluxdensity", "flux", "fnu", "flam", "flambda", "psfflux")
_MAG = (
    "mag",
    "magnitude",
    "abmag",
    "magab",
    "vegamag",
    "magvega",
    "apparentmagnitude",
    "appmag",
    "psfmag",
    "omag",
    "m",
)
_IRON = ("feii5169", "feiiλ5169", "fe5169", "5169", "feii", "fe2", "fe")
_VELOCITY_OF = ("v{}", "vel{}", "velocity{}", "vexp{}", "{}v", "{}vel", "{}velocity", "{}")

ROLES = {
    role: names.split()
    for role, names in {
        "object": "object objectid oid objectname iauname snid sn snname supernova event ztfid target targetname "
        "transient diaobjectid objname objid name sourcename id",
        "time": "mjd mjdobs obsmjd midpointmjdtai expmidptmjd mjdavg mjdmid jd jdobs obsjd hjd bjd mhjd "
        "modifiedjuliandate juliandate julianday rjd time t dateobs obsdate datetime date utdate dateut utcdate "
        "ut utc dateutc observationdate timestamp epoch phase ph days day timesinceexplosion dayssinceexplosion",
        "band": "band flt passband bandpass filter filt filtername filtercode bandname filters fid",
        "curve": "filter",
        "instrument": "instrument instrumentname inst telinst",
        "telescope": "telescope tel survey observatory facility source origin",
        "system": "magsys zpsys system magsystem magnitudesystem photsys photsystem sys",
        "mag": " ".join(_MAG),
        "mag_err": f"{_errors_of(*_MAG)} merr {_ERROR}",
        "flux": " ".join(_FLUX) + " fluxcgs f ujy mjy",
        "flux_err": f"{_errors_of(*_FLUX, 'fluxcgs', 'f', 'ujy', 'mjy')} {_ERROR}",
        "flux_unit": "fluxunit fluxunits unit units specunits",
        "zero_point": "zp zeropoint zpt magzp zeropt",
        "upper_limit": "upperlimit isupperlimit isupper islimit isul ul uplim upperlim ulim nondet "
        "nondetection limitflag lmag lmagnitude lflux limit lim",
        "detected": "detected isdetection detection isdetected",
        "status": "type flag status tag note notes comment comments remarks",
        "limiting_mag": "limitingmag limitingmagnitude limmag maglim maglimit diffmaglim limitmag mag5sig",
        "limit_sigma": "limitsigma upperlimitsigma nsigma",
        "redshift": "redshift redshifthelio zhelio zhel redshiftfinal z zspec hostredshift zcmb",
        "redshift_err": _errors_of(
            "redshift", "redshifthelio", "zhelio", "zhel", "redshiftfinal", "z", "zspec", "zcmb"
        ),
        "recession_velocity": "cz czhelio czhel",
        "mw_ebv": "mwebv ebvmw ebvgal galacticebv galebv ebvgalactic",
        "host_ebv": "hostebv ebvhost",
        "host_ebv_err": _errors_of("hostebv", "ebvhost"),
        "mw_av": "mwav avmw avgal galacticav",
        "host_av": "hostav avhost",
        "distance": "distance dist luminositydistance dl",
        "distance_err": _errors_of("distance", "dist", "dl"),
        "distance_modulus": "distancemodulus distmod mu μ mm",
        "distance_modulus_err": _errors_of("distancemodulus", "distmod", "mu"),
        "distance_method": "distancemethod distmethod",
        "progenitor_log_luminosity": "progenitorlogluminosity progenitorlogl",
        "progenitor_log_luminosity_err": _errors_of("progenitorlogluminosity", "progenitorlogl"),
        "ra": "ra raj2000 radeg rightascension objra meanra ramean raicrs requestedinputra",
        "dec": "dec decl decj2000 dej2000 decdeg dedeg declination objdec meandec decmean deicrs requestedinputdec",
        "type_ii_probability": "typeiiprobability probabilitytypeii probii probsnii psnii",
        "explosion_time_first": "explosiontimefirst",
        "explosion_time_last": "explosiontimelast",
        "quantity": "quantity",
        "value": "value",
        "error": f"{_errors_of('value')} {_ERROR}",
        "luminosity": "luminosity lbol bolometricluminosity lum l+bb lbb l lobs logl loglbol logluminosity log10l "
        "log10lbol loglum",
        "temperature": "temperature tbb temp teff tph tphot photospherictemperature logt logteff",
        "radius": "radius rbb rph rphot photosphericradius logr",
        "velocity": "velocity vel vph vphot photosphericvelocity",
        "line_velocity": " ".join(["linevelocity", *(form.format(line) for line in _IRON for form in _VELOCITY_OF)]),
        "wavelength": "wavelength wave wl lambda lam wav wavelengths wavelen spectralaxis obswave observedwavelength "
        "lambdaobs waveobs lambdarest restwavelength restwave wavelengthrest waverest restframewavelength loglam "
        "logwavelength λ frequency freq nu wavenumber",
        "variance": "variance var fluxvar fluxvariance",
        "inverse_variance": "ivar invvar inversevariance",
        "file": "file asciifile spectrumasciifile filename path spectrum",
        "fits_file": "fitsfile spectrumfitsfile",
        "type": "objtype type classification sntype class",
        "frame": "frame",
        "deredshifted": "deredshifted restframe",
        "dereddened": "dereddened extinctioncorrected",
        "remarks": "remarks comments comment notes note",
        "medium": "medium wlmedium",
        "wavelength_unit": "wlunits wavelengthunit waveunit",
        "flux_scale": "fluxunitcoefficient",
    }.items()
}
"""Each role's column names, best first, as `split_name` reduces them."""

ERROR_NAMES = _ERROR.split()

_PLAINER = {
    r"^log(?:10)?\s*\((\w+).*": r"log\1",
    r"E\(B[-−]V\)": "ebv",
    r"\((MW|Gal|Galactic|host)\)": r"\1",
    r"(?<=[a-z])\s*\((Fe ?(?:II)?[ _λ]*(?:5169)?|5169)\)": r"\1",
    r"^(±|\+/?-|σ)(?=$|\.\d)": "err",
}
_UNIT_SUFFIX = re.compile(r"(.+?)[_ /]+([munμ]?jy|aa|a|å|ang|angstroms?|nm|um|μm|microns?|mpc|kms|km/s|erg/.*)", re.I)
_DESIGNATION = re.compile(r"ZTF\d\d[a-z]{7}|(?<![a-z\d])(?:(?:SN|AT)[ _]?)?(?:19|20)\d\d[a-z]{1,4}(?![a-z])", re.I)


@lru_cache(maxsize=4096)
def split_name(column: str) -> tuple[str, str]:
    """A column's name without case, punctuation or unit, and that unit: `Flux err (mJy)` gives `fluxerr` and `mJy`."""
    name = unicodedata.normalize("NFKC", column).strip()
    for pattern, plain in _PLAINER.items():
        name = re.sub(pattern, plain, name, flags=re.I)
    parts = (
        re.fullmatch(r"(?i)([hbm]?jd)[\s_(\[]*[-+−–_ ]?\s*(\d[\d,. ]{3,}).*", name)
        or re.fullmatch(r"(.+?)\s*[(\[](.*)[)\]]", name)
        or _UNIT_SUFFIX.fullmatch(name)
    )
    name, unit = parts.groups() if parts else (name, name if re.fullmatch(r"(?i)d?[munμ]jy", name) else "")
    return re.sub(r"[^\w+]|_", "", name.lower()), unit.strip().removeprefix("d") if "jy" in unit.lower() else unit


def object_key(name: str) -> str:
    """What `SN 2017gmr`, `sn2017gmr`, `AT2017gmr` and `2017gmr` have in common, for matching across files."""
    return re.sub(r"^(sn|at)(?=\d{4})", "", re.sub(r"[\s_]", "", str(name).lower()))


def designation_in(text: str) -> str:
    """A supernova's name within a longer text, or an empty string."""
    return match[0] if (match := _DESIGNATION.search(text)) else ""


def object_in_path(source: str) -> str:
    """A supernova's designation in the name of a file or of the two folders above it, or else the file's stem."""
    path = PurePath(source)
    folders = filter(_DESIGNATION.fullmatch, path.parts[-2:-4:-1])
    return designation_in(path.name) or next(folders, path.stem)
