# mine
export PATH="$HOME/.local/bin":"$PATH" # added by ctx
