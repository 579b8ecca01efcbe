# The library for tests that have a Makefile. `blessim test` puts it on make's include path.
#
#   OUTPUTS            the targets to make; each must leave out/TARGET
#   $(call run-sim,F)  loads the .ihx prerequisites and runs the .cmd ones, with the flags F
#   $(call built,X)    where the image X that this library built is, for recipes of your own
#   CFLAGS, CPPFLAGS and LDFLAGS go to SDCC

BLESSIM ?= blessim
OUTPUTS ?= stdout

.DEFAULT_GOAL := blessim-outputs
.PHONY: blessim-outputs
.SUFFIXES:

ifdef BLESSIM_STEP

# $(call from-driver,NAME,REST): a variable of the environment and some more text, as one word.
# On Windows the shell may be cmd, so make expands the variable itself.
from-driver = "$(if $(filter Windows_NT,$(OS)),$(value $(1)),$$$(1))$(2)"

run-sim = @$(call from-driver,BLESSIM) test --make-step run $@ $^ with $(1)
built = $(call from-driver,BLESSIM_BUILT,/$(subst /,-,$(1)))
blessim-build = @$(call from-driver,BLESSIM) test --make-step build $@ $^ with $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

blessim-outputs: $(OUTPUTS)
	@$(foreach file,$(OUTPUTS),$(if $(realpath out/$(file)),,$(error nothing wrote out/$(file))))

%.ihx: %.c
	$(blessim-build)
%.ihx: %.asm
	$(blessim-build)
%.ihx: %.s
	$(blessim-build)

else

# Started by hand: the driver does the judging.
.PHONY: baseline
blessim-outputs:
	$(BLESSIM) test .
baseline:
	$(BLESSIM) test --bless .

endif
