/* Putting an exchange's response in place. Any thread that holds the exchange may. */
#ifndef BZ_SERVER_HTTP_ANSWER_H
#define BZ_SERVER_HTTP_ANSWER_H

#include "server/http/exchange.h"

#define BZ_JSON_TYPE "application/json"
#define BZ_TEXT_TYPE "text/plain; charset=utf-8"

/* Takes the response, and adds the headers that all but a request for one number get. */
void bz_answer(bz_exchange *exchange, unsigned status, const char *type,
               struct MHD_Response *response);

/* 200, with a copy of the text. */
void bz_answer_text(bz_exchange *exchange, const char *type, const char *text);

/* 200, taking a result of the library. */
void bz_answer_result(bz_exchange *exchange, const char *type, char *result);

/* 200, taking the value. */
void bz_answer_json(bz_exchange *exchange, json_t *value);

void bz_answer_nothing(bz_exchange *exchange);

/* An RFC 9457 problem document. `code` is a fixed word for programs. */
void bz_answer_problem(bz_exchange *exchange, unsigned status, const char *code, const char *format,
                       ...) G_GNUC_PRINTF(4, 5);
void bz_answer_failure(bz_exchange *exchange, const bizid_error *error);

#endif
