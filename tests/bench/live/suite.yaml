# Ten real programs of a few milliseconds each. The build is a folder with the file `lines`.
name: live
benchmarks:
  - {name: gzip, command: [gzip, -c, lines]}
  - {name: sort, command: [sort, -r, lines]}
  - {name: sha256sum, command: [sha256sum, lines]}
  - {name: awk, command: [awk, '{ sum += $2 } END { print sum }', lines]}
  - {name: sed, command: [sed, -n, 's/.*123 \(.*\)/\1/p', lines]}
  - {name: grep, command: [grep, -cE, '(12|34)+5', lines]}
  - {name: perl, command: [perl, -ne, '$seen{$_}++', lines]}
  - {name: git, command: [git, hash-object, lines]}
  - {name: tar, command: [tar, -czf, /dev/stdout, lines]}
  - {name: bash, command: [bash, -c, 'for ((i = 0; i < 2000; i++)); do :; done']}
