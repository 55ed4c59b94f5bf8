# Sourced from the top folder: enters a virtual environment that has tests/requirements.txt.
venv=${WRITGATE_VENV:-$PWD/build-venv}
if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
  echo "Installing the tests' Python packages in $venv" >&2
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --no-compile --requirement tests/requirements.txt
  cp tests/requirements.txt "$venv/"
fi
export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
