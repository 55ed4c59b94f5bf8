// A host in a process of its own, since a module's state lasts as long as its process. It takes one
// command a line, and answers each with "ok" or an error.
#include <dlfcn.h>
#include <p11-kit/pkcs11.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <iostream>
#include <vector>

#include "base/error.hpp"
#include "pkcs11/key_location.hpp"

namespace {

std::unique_ptr<wg::crypto::Signer> key;
CK_FUNCTION_LIST* own_module = nullptr;
CK_SESSION_HANDLE own_session = CK_INVALID_HANDLE;

void insist(bool holds, std::string_view otherwise) {
  if (!holds) wg::fail(wg::Fault::internal, "{}", otherwise);
}

void sign() { insist(key->public_key().verify("text", key->sign("text")), "a wrong signature"); }

void sign_in_threads() {
  std::vector<std::future<void>> threads(6);
  for (auto& thread : threads) thread = std::async(std::launch::async, sign);
  for (auto& thread : threads) thread.get();
}

// The child answers this command and takes those that follow. The parent answers its "exit".
void fork_and_wait() {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    return;
  }
  int status = -1;
  insist(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

// What a host does that uses the module for its own ends.
void open_own_session(const std::string& path) {
  void* entry = dlsym(dlopen(path.c_str(), RTLD_NOW), "C_GetFunctionList");
  reinterpret_cast<CK_C_GetFunctionList>(entry)(&own_module);
  CK_C_INITIALIZE_ARGS arguments{};
  arguments.flags = CKF_OS_LOCKING_OK;
  own_module->C_Initialize(&arguments);
  std::vector<CK_SLOT_ID> slots(8);
  CK_ULONG count = slots.size();
  insist(own_module->C_GetSlotList(CK_TRUE, slots.data(), &count) == CKR_OK &&
             own_module->C_OpenSession(slots[0], CKF_SERIAL_SESSION, nullptr, nullptr,
                                       &own_session) == CKR_OK,
         "no session");
}

void obey(const std::string& command, const std::string& argument) {
  if (command == "open") {
    key = wg::pkcs11::open_key(argument);
  } else if (command == "close") {
    key.reset();
  } else if (command == "sign") {
    sign();
  } else if (command == "sign-in-threads") {
    sign_in_threads();
  } else if (command == "fork") {
    fork_and_wait();
  } else if (command == "open-own-session") {
    open_own_session(argument);
  } else if (command == "check-own-session") {
    CK_SESSION_INFO info{};
    insist(own_module->C_GetSessionInfo(own_session, &info) == CKR_OK, "the session is gone");
  } else if (command == "close-own-session") {
    own_module->C_CloseSession(own_session);
  } else {
    insist(false, "no such command");
  }
}

}  // namespace

int main() {
  alarm(60);
  for (std::string line; std::getline(std::cin, line) && line != "exit";) {
    std::string answer = "ok";
    try {
      const std::size_t space = line.find(' ');
      obey(line.substr(0, space), line.substr(space + 1));
    } catch (const wg::Error& error) {
      answer = error.what();
    }
    std::cout << answer << '\n' << std::flush;
  }
}
