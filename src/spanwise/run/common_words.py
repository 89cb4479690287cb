"""Words that give nobody away, although an entity holds them. Without accents, in lower case."""

_ENGLISH = """
a about after all also and any are as at be been before between both but by could did does during
each for from had has have her here him his how i if in into is it its me more most much my no nor
not of off on once one only or other our out over own same she should since some such than that the
their them then there these they this those through to too under until up upon very was we were what
when where which while whom whose why with within without would yes you your
"""
_OTHER_LANGUAGES = """
am auf aus bei das dem den der des die ein eine einer fur im ist mit nicht und vom von zu zum zur
au aux avec ce dans elle est et les nous par pas pour que qui sur un une vous
con del el en las los para por una y che della di il per dos em os um uma een het te voor och og av
"""
_TITLES = "mr mrs ms mx miss dr prof sir madam jr sr herr frau mme mlle sra"
_ADDRESSES = "inc ltd llc plc gmbh corp co apt ave rd st com org net edu gov www http https"

NEVER_NAMES = frozenset(f"{_ENGLISH} {_OTHER_LANGUAGES} {_TITLES} {_ADDRESSES}".split())

_OPENERS = """
although an ask call can dear do even every he hello hi however just later let many now please
send so still thank thanks today tomorrow who yesterday yet
"""
OPEN_SENTENCES = frozenset(f"{_ENGLISH} {_TITLES} {_OPENERS}".split())
"""Words whose capital is no sign of a name. Those of other languages may be names, as "Per" is."""

_ALSO_NAMES = """
an can da de do du he la le lo may so us van who will
avenue bank box center centre city college company county court day department east group high
home hospital house lane month national new north office old park place road school south square
state states street suite time today unit united university way week west year years
"""
NAMES_IF_CAPITALISED = frozenset(_ALSO_NAMES.split())
"""Such as "Will" and "will", or "Bank" and "bank"."""
