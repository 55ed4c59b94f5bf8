#pragma once

// A process's one request to stop, which SIGINT and SIGTERM make.
namespace writgate::http {

// From now on, the first of those signals asks to stop, and the same one again ends the process.
void catch_stop_signals();
void ask_to_stop();
bool is_stopping();

// Waits until a descriptor can be read. False if a stop was asked for.
bool wait_for_input(int descriptor);

}  // namespace writgate::http
