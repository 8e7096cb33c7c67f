#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/digest_kernel.h"

ice__digest ice__digest_of(const void *bytes, size_t length) {
    return ICE__FOR_ISA(ice__digests, ice__isa_widest())->of(bytes, length);
}

void ice__digest_add(ice__digest *digest, ice__digest other) {
    ice__digest both[] = {*digest, other};
    *digest = ice__digests_portable.of(both, sizeof both);
}

void ice__digest_bytes(ice__digest *digest, const void *bytes, size_t length) {
    ice__digest_add(digest, ice__digest_of(bytes, length));
}

void ice__digest_text(ice__digest *digest, const char *text) {
    ice__digest_bytes(digest, text ? text : "", text ? strlen(text) + 1 : 0);
}

void ice__digest_number(ice__digest *digest, uint64_t number) {
    ice__digest_add(digest, (ice__digest){number, 0});
}

void ice__digest_format(ice__digest digest, char text[ICE__DIGEST_TEXT_SIZE]) {
    (void)snprintf(text, ICE__DIGEST_TEXT_SIZE, "%016" PRIx64 "%016" PRIx64, digest.high,
                   digest.low);
}
