# Builds the peers. Run it in the folder that is to hold them: make -f path/to/Makefile
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH = $(HERE)
CYCLONE_SOURCES = types.c extensible.c ros.c

DCPS = $(HERE)../../../../dist

all: cyclone-peer fastdds-peer types.js

cyclone-peer: cyclone-peer.cpp cyclone-types.hpp peer.hpp $(CYCLONE_SOURCES:.c=.o)
	$(CXX) -std=c++17 -I. -o $@ $< $(CYCLONE_SOURCES:.c=.o) -lddsc

fastdds-peer: fastdds-peer.cpp peer.hpp fastdds/types.cxx fastdds/ros.cxx
	$(CXX) -std=c++17 -Ifastdds -o $@ $< -lfastrtps -lfastcdr -pthread

types.js: types.idl extensible.idl ddsperf.idl $(DCPS)/src/cli/main.js
	node $(DCPS)/src/cli/main.js gen $(filter %.idl,$^) --out . --target js && touch $@

# Some valid IDL makes idlc take all the memory there is.
%.c: %.idl
	ulimit -v 2000000 && timeout 30 idlc $<

fastdds/%.cxx: %.idl
	mkdir -p fastdds && fastddsgen -replace -d fastdds $<

.SECONDARY:
