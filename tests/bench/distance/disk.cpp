// Preloaded into a server, it gives each sync the 2 ms that a cloud's network disk takes.
#include <dlfcn.h>

#include <chrono>
#include <thread>

extern "C" [[gnu::visibility("default")]] int fdatasync(int file) {
  static const auto real = reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, "fdatasync"));
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return real(file);
}
