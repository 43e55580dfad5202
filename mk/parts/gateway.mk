TEST_PACKAGES += python3-paramiko openssh-client

# llhttp is a library on newer systems. Debian 12 ships it as C source, compiled here.
ifeq ($(shell pkg-config --exists libllhttp 2>/dev/null && echo yes),yes)
EXTRA_LIBRARIES += $(shell pkg-config --libs libllhttp)
else
LLHTTP_FILES := llhttp api http
EXTRA_CPPFLAGS += -isystem /usr/share/include/llhttp
EXTRA_SOURCES += $(LLHTTP_FILES:%=llhttp/%.c)

$(LLHTTP_FILES:%=build/gen/llhttp/%.c): build/gen/llhttp/%.c: /usr/share/llhttp/%.c
	@mkdir -p $(@D)
	@cp $< $@

$(foreach variant,release san fuzz,$(LLHTTP_FILES:%=build/obj/$(variant)/llhttp/%.o)): \
    OBJECT_FLAGS := -w -fno-sanitize=undefined
endif
