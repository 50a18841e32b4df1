//! The data sets: their files, checksums and sources.

/// Files that belong together. In the cache they lie unpacked, in a folder of the set's name.
pub struct DataSet {
    pub name: &'static str,
    /// The folder in which `--from` looks first.
    pub shared_folder: &'static str,
    /// Where the files' `remote` names are served, if anywhere.
    pub address: Option<&'static str>,
    pub files: &'static [DataFile],
    /// Whether the two files are a sheet of tiles and its list, to be cut into a folder of images.
    pub is_sheet: bool,
}

/// One file of a [`DataSet`].
pub struct DataFile {
    pub name: &'static str,
    pub remote: &'static str,
    /// Of the unpacked bytes, since mirrors compress differently.
    pub sha256: &'static str,
}

/// Every set that has checksums. CelebA has none, since users bring their own copy.
pub const DATA_SETS: &[DataSet] = &[
    DataSet {
        name: "mnist",
        shared_folder: "mnist",
        address: Some("https://ossci-datasets.s3.amazonaws.com/mnist"),
        files: &[
            DataFile {
                name: "t10k-images-idx3-ubyte",
                remote: "t10k-images-idx3-ubyte.gz",
                sha256: "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            },
            DataFile {
                name: "t10k-labels-idx1-ubyte",
                remote: "t10k-labels-idx1-ubyte.gz",
                sha256: "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
            },
            DataFile {
                name: "train-images-idx3-ubyte",
                remote: "train-images-idx3-ubyte.gz",
                sha256: "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            },
            DataFile {
                name: "train-labels-idx1-ubyte",
                remote: "train-labels-idx1-ubyte.gz",
                sha256: "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            },
        ],
        is_sheet: false,
    },
    DataSet {
        name: "wikitext-2",
        shared_folder: "wikitext-2",
        address: Some(
            "https://raw.githubusercontent.com/pytorch/examples/\
             77f55b912142e11fcfdf5b530231fb9c52f181e8/word_language_model/data/wikitext-2",
        ),
        files: &[
            DataFile {
                name: "wiki.test.tokens",
                remote: "test.txt",
                sha256: "d790b833ef8cf03a90db7bf1271b7520b83c45ce07ba3c1a9699df81e239eca0",
            },
            DataFile {
                name: "wiki.train.tokens",
                remote: "train.txt",
                sha256: "9e9fa1ad55b1c2c95b08e37dd8e653f638fac2c6de904b79e813611eefbc985f",
            },
            DataFile {
                name: "wiki.valid.tokens",
                remote: "valid.txt",
                sha256: "f0737ed31fc1329026e95cb8b98e19c2a182c39c240ab909dc31abf2f8af58e8",
            },
        ],
        is_sheet: false,
    },
    DataSet {
        name: "faces",
        shared_folder: "images",
        address: None,
        files: &[
            DataFile {
                name: "orl_faces_32.png",
                remote: "orl_faces_32.png",
                sha256: "b367405da22c68fd9de4b239d8a7505b34ab3050be6d6de92c4d9e9172ebaf88",
            },
            DataFile {
                name: "orl_faces_32.csv",
                remote: "orl_faces_32.csv",
                sha256: "5ade2a9307270b6b988befa637a24597426828468afd86e9cece9fb848e55491",
            },
        ],
        is_sheet: true,
    },
    DataSet {
        name: "drawings",
        shared_folder: "images",
        address: None,
        files: &[
            DataFile {
                name: "noto_emoji_32.png",
                remote: "noto_emoji_32.png",
                sha256: "1f1d9f8cf37e3b2ec6d291d1d73d020d45f22cb2686850b13d451c4d7c1c9fee",
            },
            DataFile {
                name: "noto_emoji_32.csv",
                remote: "noto_emoji_32.csv",
                sha256: "553dc2ead9ccf7bf6423f8e74932409797867dfa2556d3ceaccbf20793ef063a",
            },
        ],
        is_sheet: true,
    },
    DataSet {
        name: "series",
        shared_folder: "series",
        address: None,
        files: &[
            DataFile {
                name: "gapminder.csv",
                remote: "gapminder.csv",
                sha256: "0cb4c711ad0679a20afdc3161ae8b86f4bfbdfe41414e3105863a7394f08d6cb",
            },
            DataFile {
                name: "nyc_weather.csv",
                remote: "nyc_weather.csv",
                sha256: "c6b75ec197825158895953c50e39c88f3afe1e9d225b34e34ea3de0c246fd2b3",
            },
        ],
        is_sheet: false,
    },
];
