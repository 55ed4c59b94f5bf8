#pragma once

#include <optional>

#include "visit.hpp"

namespace writgate::console {

// Who may ask for what, and which page or call answers. Safe in any thread.
class Site {
 public:
  Site(Gate& gate, std::string origin, Services& services);
  [[nodiscard]] HttpResponse answer(const HttpRequest& request) const;

 private:
  [[nodiscard]] HttpResponse get(const HttpRequest& request) const;
  [[nodiscard]] HttpResponse post(const HttpRequest& request) const;
  [[nodiscard]] HttpResponse problem_page(const HttpRequest& request, const Node& person,
                                          const std::exception& problem) const;
  [[nodiscard]] Visit visit_by(const Node& person, const HttpRequest& request) const;
  void check_log_allows(const Node& votes) const;
  [[nodiscard]] HttpResponse sign_in(const Doc& options) const;
  [[nodiscard]] std::string session_in(const HttpRequest& request) const;
  [[nodiscard]] std::optional<Doc> person_in(const HttpRequest& request) const;
  [[nodiscard]] std::string cookie(std::string_view session) const;

  Gate& gate_;
  std::string origin_;
  std::string host_;  // with the port, as in the Host header
  bool secure_;
  std::string cookie_name_;
  Services& services_;
};

}  // namespace writgate::console
