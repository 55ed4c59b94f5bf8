#pragma once

#include <libpq-fe.h>

namespace wg::store {

#define WG_LIBPQ_FUNCTIONS(X) \
  X(PQclear)                  \
  X(PQconnectdbParams)        \
  X(PQconninfoFree)           \
  X(PQconninfoParse)          \
  X(PQconsumeInput)           \
  X(PQenterPipelineMode)      \
  X(PQerrorMessage)           \
  X(PQexitPipelineMode)       \
  X(PQfinish)                 \
  X(PQflush)                  \
  X(PQgetResult)              \
  X(PQgetisnull)              \
  X(PQgetlength)              \
  X(PQgetvalue)               \
  X(PQisBusy)                 \
  X(PQntuples)                \
  X(PQpipelineSync)           \
  X(PQresultErrorField)       \
  X(PQresultStatus)           \
  X(PQsendQuery)              \
  X(PQsendQueryParams)        \
  X(PQsetNoticeReceiver)      \
  X(PQsetnonblocking)         \
  X(PQsocket)                 \
  X(PQstatus)

struct Libpq {
#define WG_LIBPQ_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  WG_LIBPQ_FUNCTIONS(WG_LIBPQ_MEMBER)
#undef WG_LIBPQ_MEMBER
};

// Loads libpq at the first call, so that a host with a SQLite store needs none.
const Libpq& libpq();

}  // namespace wg::store
