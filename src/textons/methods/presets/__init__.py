"""The table of named methods."""

from textons.methods.presets import banks, fisher, palms, regions, sparse, statistical, texton
from textons.methods.presets.method import Method

METHODS: dict[str, Method] = {
    method.name: method
    for family in (fisher, texton, sparse, banks, statistical, regions, palms)
    for method in family.METHODS
}
