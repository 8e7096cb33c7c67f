/* The parts of a URL, by RFC 3986: protocol://userinfo@host:port/path?query#fragment. Any text
 * can be cut this way, and a part that it lacks is empty. */
#include <utf8proc.h>

#include "kernel/text/kernels.h"

/* Cuts the text at the first `mark`: it keeps what is before, and what is after is returned. */
static ice__view cut_at(ice__view *text, char mark) {
    const char *found = memchr(text->bytes, mark, text->length);
    if (!found) return ice__view_from(*text, text->length);
    ice__view after = ice__view_from(*text, (size_t)(found - text->bytes) + 1);
    text->length -= after.length + 1;
    return after;
}

static ice__view take_protocol(ice__view *url) {
    for (size_t i = 0; i < url->length; i++) {
        char c = url->bytes[i];
        if (c == ':' && i) {
            ice__view protocol = ice__view_part(*url, 0, i);
            *url = ice__view_from(*url, i + 1);
            return protocol;
        }
        bool may_follow = (c >= '0' && c <= '9') || c == '+' || c == '-' || c == '.';
        if ((uint8_t)((c | 0x20) - 'a') >= 26 && !(i && may_follow)) break;
    }
    return ice__view_part(*url, 0, 0);
}

static ice__view take_authority(ice__view *url) {
    if (url->length < 2 || memcmp(url->bytes, "//", 2) != 0) return ice__view_part(*url, 0, 0);
    ice__view authority = ice__view_from(*url, 2);
    cut_at(&authority, '/');
    *url = ice__view_from(*url, 2 + authority.length);
    return authority;
}

static ice__view part_of_authority(ice__view authority, ice__url_part part) {
    const char *at_sign = memrchr(authority.bytes, '@', authority.length);
    size_t user_length = at_sign ? (size_t)(at_sign - authority.bytes) : 0;
    if (part == ICE__URL_USERINFO) return ice__view_part(authority, 0, user_length);
    ice__view host = ice__view_from(authority, user_length + (at_sign != NULL));
    bool is_ipv6 = host.length && *host.bytes == '[';
    host = ice__view_from(host, is_ipv6);
    cut_at(&host, is_ipv6 ? ']' : ':');
    return host;
}

static ice__view part_of_url(ice__view url, ice__url_part part) {
    ice__view protocol = take_protocol(&url);
    if (part == ICE__URL_PROTOCOL) return protocol;
    ice__view fragment = cut_at(&url, '#');
    const char *query_end = url.bytes + url.length;
    ice__view query = cut_at(&url, '?'), authority = take_authority(&url);
    switch (part) {
    case ICE__URL_AUTHORITY: return authority;
    case ICE__URL_PATH: return url;
    case ICE__URL_FILE: return (ice__view){url.bytes, (size_t)(query_end - url.bytes)};
    case ICE__URL_QUERY: return query;
    case ICE__URL_FRAGMENT: return fragment;
    default: return part_of_authority(authority, part);
    }
}

ice_error *ice__cut_url(const ice__call *call) {
    ice__views urls;
    ICE__TRY(ice__argument_views(call, 0, &urls));
    ice__url_part part = *(const ice__url_part *)call->options;
    ice__string *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++)
        out[row] = ice__string_of(part_of_url(ice__view_at(urls, row), part));
    return NULL;
}

static int hex_digit(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    return (uint8_t)((c | 0x20) - 'a') < 6 ? (c | 0x20) - 'a' + 10 : -1;
}

/* Decodes + and %XX into `out`. Text that would not be UTF-8 then is given as it is. */
static ice__view decode(ice__view text, char *out) {
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (c == '%' && i + 2 < text.length) {
            int high = hex_digit(text.bytes[i + 1]), low = hex_digit(text.bytes[i + 2]);
            if (high >= 0 && low >= 0) {
                out[length++] = (char)(high * 16 + low);
                i += 2;
                continue;
            }
        }
        out[length++] = (char)(c == '+' ? ' ' : c);
    }
    if (utf8proc_decompose((const utf8proc_uint8_t *)out, (utf8proc_ssize_t)length, NULL, 0, 0) < 0)
        return text;
    return (ice__view){out, length};
}

/* Decodes the first value of a key into `room`, which is as long as the query. */
static bool find_parameter(ice__view query, ice__view key, char *room, size_t *length) {
    while (query.length) {
        ice__view name = query;
        query = cut_at(&name, '&');
        ice__view value = cut_at(&name, '=');
        name = decode(name, room);
        if (name.length != key.length || memcmp(name.bytes, key.bytes, key.length) != 0) continue;
        value = decode(value, room);
        memmove(room, value.bytes, value.length);
        *length = value.length;
        return true;
    }
    return false;
}

ice_error *ice__url_parameter(const ice__call *call) {
    ice__views urls, keys;
    ICE__TRY(ice__argument_views(call, 0, &urls));
    ICE__TRY(ice__argument_views(call, 1, &keys));
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, urls.total));
    for (size_t row = 0; row < call->rows; row++) {
        size_t length = 0;
        ice__view query = part_of_url(ice__view_at(urls, row), ICE__URL_QUERY);
        call->out->valid[row] &=
            find_parameter(query, ice__view_at(keys, row), writer.next, &length);
        writer.next += length;
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}
