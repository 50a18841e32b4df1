//! Scripts that make the files which the manual and `--help` take the reader to have.

/// Networks with the usual names and made-up numbers, and tables for them.
pub const NETWORKS: &str = r#"
network() {
  for name in "$@"; do echo "variable $name { type discrete [2] { $states }; }"; done
  echo "probability ($1) { table 0.3, 0.7; }"
  while [ $# -gt 1 ]; do echo "probability ($2 | $1) { table 0.8, 0.3, 0.2, 0.7; }"; shift; done
}
states='yes, no' network asia tub either lung smoke bronc dysp xray > asia.bif
states='HIGH, LOW' network HYPOVOLEMIA HRBP > alarm.bif
prob convert asia.bif -o asia.net
prob convert asia.bif -o grid.uai
echo '1 0 1' > grid.uai.evid
prob sample asia.bif -n 50 | awk '{ print (NR == 1 ? "name" : NR) "," $0 }' > patients.csv
"#;

/// Patients, whose age drives both their treatment and their recovery.
pub const CLINIC: &str = r#"
awk 'function draw() { seed = seed * 16807 % 2147483647; return seed / 2147483647 }
BEGIN { seed = 7; print "age,drug,fever,cured,days"
  for (n = 0; n < 500; n++) {
    age = 18 + int(70 * draw()); drug = draw() < age / 100; cured = draw() < 0.9 - age / 120 + 0.2 * drug
    print age "," (drug ? "yes" : "no") "," (draw() < 0.7 - 0.5 * cured ? "yes" : "no") "," (cured ? "yes" : "no") "," 1 - 9 * log(draw()) } }' > all.csv
head -401 all.csv > patients.csv
(head -1 all.csv; tail -100 all.csv) > new.csv
"#;

pub const TEXTS: &str = r#"
for n in $(seq 40); do echo "The battle of $n was fought in $((n % 7)) days"; done > train.txt
head -12 train.txt | tee test.txt text | sed 's/.*/{"url": "u", "text": "&"}/' | tee crawl.jsonl good.jsonl > docs.jsonl
gzip -k crawl.jsonl
cp docs.jsonl articles.jsonl; cp test.txt notes.txt
for name in web medical; do lm train train.txt --order 2 -o $name.lm; done
lm filter web.lm crawl.jsonl --max-perplexity 1e9 -o crawl.parquet
cp web.lm en.arpa.bin
printf '\n\t\n\005<unk>\030\002\n\003\n\001a' > en.sp.model
for n in 1 2; do gzip < train.txt > shard-$n.gz; done
mkdir scratch
"#;

/// What a reader of `lm --help` has made already. It follows [`TEXTS`].
pub const NGRAM_MODELS: &str = r#"
for name in sentences.txt shard-1.txt shard-2.txt; do cp train.txt $name; done
for name in wiki.lm wiki.arpa.gz; do lm train train.txt --order 3 -o $name; done
lm filter wiki.lm train.txt --max-perplexity 1e9 -o shard-1.zst
lm filter wiki.lm crawl.jsonl --field text --max-perplexity 1e9 -o crawl.jsonl.zst
lm count train.txt --order 3 -o 0.part
"#;

pub const TABLES: &str = r#"
row() { for n in $(seq 60); do echo "r$n,$((n % 3 * 100 + n)),kind$((n % 3)),i$((n % 4)),$((2007 + n % 2))"; done; }
(echo ring,mass,species,island,year; row) | tee penguins.csv more-penguins.csv held-out.csv > new.csv
sed 1s/species/vote/ penguins.csv > survey.csv
"#;

pub const SERIES: &str = r#"
row() { for n in $(seq 0 119); do echo "c$((n / 6)),$((1952 + n % 6 * 11)),$((40 + n / 3))"; done; }
(echo country,year,life_exp; row) | tee gapminder.csv data.csv test.csv > others.csv
head -3 gapminder.csv > seen.csv
(echo shop,month,sales; for n in $(seq 0 59); do echo "s$((n / 30)),$((2020 + n % 30 / 12))-$((n % 30 % 12 + 1)),$((50 + n + n % 4))"; done) > sales.csv
"#;

/// Writes `mnist/`, `faces/` and `me.png` into `folder`.
pub fn write_images(folder: &std::path::Path) {
    let write = |name: &str, bytes: &[u8]| {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), bytes).unwrap();
    };
    let picture = cnp::encode_png(&cnp::Image::ones((4, 4, 1))).unwrap();
    (0..10).for_each(|n| write(&format!("faces/{n}.png"), &picture));
    write("me.png", &picture);
    let header = [0, 0, 8, 3, 0, 0, 0, 4, 0, 0, 0, 4, 0, 0, 0, 4];
    write("mnist/train-images-idx3-ubyte", &Vec::from_iter(header.into_iter().chain(0..64)));
    write("mnist/train-labels-idx1-ubyte", &[0, 0, 8, 1, 0, 0, 0, 4, 0, 1, 0, 1]);
}

/// `text` with its trainings cut short. At its default length, one would take up to a minute.
pub fn shortened(text: &str) -> String {
    let text = text.replace("cnp train ", "cnp train --steps 2 ");
    text.replace("nn train ", "nn train --epochs 2 ").replace("nn cv ", "nn cv --epochs 2 ")
}
