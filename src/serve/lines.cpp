#include "lines.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "text.hpp"

namespace writgate::serve {

bool LineReader::read(const Visitor& visit) {
  std::array<char, 65536> block;
  const ssize_t count = ::read(descriptor_, block.data(), block.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return true;
  if (count <= 0) {
    end_line(visit);
    return false;
  }
  std::string_view rest(block.data(), count);
  for (std::size_t end = 0; end != rest.npos; rest.remove_prefix(end + 1)) {
    end = rest.find('\n');
    line_ += rest.substr(0, end);
    whole_ = whole_ && line_.size() <= limit_;
    if (!whole_) line_.clear();
    if (end != rest.npos) end_line(visit);
  }
  return true;
}

void LineReader::end_line(const Visitor& visit) {
  const std::string line = std::exchange(line_, "");
  const bool whole = std::exchange(whole_, true);
  if (!whole || !trimmed(line).empty()) visit(trimmed(line), whole);
}

std::size_t write_all(const http::Descriptor& pipe, std::string_view bytes,
                      http::Deadline deadline) {
  std::size_t written = 0;
  while (written < bytes.size()) {
    const ssize_t count = ::write(pipe.get(), bytes.data() + written, bytes.size() - written);
    if (count >= 0) {
      written += count;
    } else if ((errno != EAGAIN && errno != EINTR) || !pipe.wait_for(POLLOUT, deadline)) {
      break;
    }
  }
  return written;
}

}  // namespace writgate::serve
