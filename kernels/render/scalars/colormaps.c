// The colour maps, each as evenly spaced samples of Matplotlib's, which are interpolated in sRGB.
//
// viridis, plasma, inferno and magma are by Nathaniel J. Smith and Stefan van der Walt, with Eric Firing for
// viridis (CC0). turbo is by Anton Mikhailov (Copyright 2019 Google LLC, Apache-2.0). coolwarm is from
// Kenneth Moreland's "Diverging Color Maps for Scientific Visualization".
#include "kernels/render/scalars/colormaps.h"

#include <string.h>

const char *const COLORMAP_NAMES[] = {"viridis",  "plasma", "inferno", "magma", "turbo",
                                      "coolwarm", "jet",    "grey",    "gray",  NULL};

// In the order of the names. Each sample is "rrggbb".
static const char *const SAMPLES[] = {
    // viridis
    "44015446085c471063481769481d6f482475472a7a46307e453781433d844142873f48893d4e8a3a538b38598c355e8d33638d"
    "31688e2e6d8e2c718e2a768e297b8e27808e25848e23898e218e8d20928c1f978b1e9c891fa18821a58524aa8328ae802eb37c"
    "35b7793dbc7446c06f50c46a5ac86465cb5e70cf577cd25089d54895d840a2da37b0dd2fbddf26cae11fd8e219e5e419f1e51d"
    "fde725",
    // plasma
    "0d08871b068d2605912f059638049a41049d4903a05102a35901a56100a76900a87100a87801a88004a88707a68e0ca49511a1"
    "9c179ea21d9aa82296ae2892b42e8dba3388bf3984c43e7fc9447acd4a76d24f71d6556dda5b69de6164e26660e66c5ce97257"
    "ed7953f07f4ff3854bf58c46f79342f99a3efba139fca835fdaf31feb72dfebe2afdc627fcce25fbd724f8df25f6e826f3f027"
    "f0f921",
    // inferno
    "00000402020c0504170a072210092d160b391e0c45260c512f0a5b380962400a67490b6a510e6c59106e61136e69166e71196e"
    "781c6d801f6c88226a902568982766a02a63a82e5fb0315bb73557bf3952c63d4dcc4248d34743d94d3ddf5337e45a31e9612b"
    "ed6925f1711ff47918f78212f98b0bfa9407fb9d07fca60cfcb014fbba1ffac42af8cd37f6d746f4e156f2ea69f2f27df5f992"
    "fcffa4",
    // magma
    "00000402020b0504160907200e0b2b140e361a104221114e29115a311165390f6e420f754a107952137c5a167e6219806a1c81"
    "721f81792282812581892881912b81992d80a1307eaa337db2357bba3878c23b75ca3e72d2426fd9466be04c67e75263ec5860"
    "f1605df4695cf7725cf97b5dfb8560fc8e64fd9869fea16efeaa74feb47bfebd82fec68afecf92fed89afde2a3fdebacfcf4b6"
    "fcfdbf",
    // turbo
    "30123b36215f3b2f803f3e9c424bb54559cb4666dd4773eb4680f6458cfd4099ff38a5fb2fb2f427bee91fc9dd1ad4d018ddc2"
    "1ae4b622ebaa2ff19b3ff68a52fa7a65fd6979fe598bff4b9cfe40a9fb39b7f735c3f134d0ea34dbe236e5d938eecf3af5c53a"
    "faba39fdae35fea130fe932afc8423f9751df46617ef5811e84b0ce14109d83706ce2d04c32503b71d02a916019b0f018b0902"
    "7a0403",
    // coolwarm
    "3b4cc04055c8465ecf4c66d6536edd5977e35f7fe86687ed6c8ff17396f57a9df881a4fb88abfd8fb1fe96b7ff9dbdffa3c2fe"
    "aac7fdb1cbfcb7cff9bed2f6c4d5f3cad8efcfdaead5dbe5dadce0dfdbd9e4d9d2e9d5cbedd2c3f0cdbbf2c9b4f5c4acf6bea4"
    "f7b89cf7b194f7aa8cf6a385f59c7df39475f08b6eed8366e97a5fe57058e16751dc5d4ad65244d0473dca3b37c32e31bb1b2c"
    "b40426",
    // jet
    "00008000008d00009b0000a80000b60000c40000d10000df0000ed0000fa0000ff0004ff0010ff001cff0028ff0034ff0040ff"
    "004cff0058ff0064ff0070ff007cff0088ff0094ff00a0ff00acff00b8ff00c4ff00d0ff00dcfe02e8f40cf4eb16ffe11fffd7"
    "29ffce33ffc43cffba46ffb150ffa75aff9d63ff946dff8a77ff8080ff778aff6d94ff639dff5aa7ff50b1ff46baff3cc4ff33"
    "ceff29d7ff1fe1ff16ebff0cf4f802feed00ffe200ffd700ffcc00ffc100ffb600ffab00ff9f00ff9400ff8900ff7e00ff7300"
    "ff6800ff5d00ff5200ff4700ff3b00ff3000ff2500ff1a00fa0f00ed0400df0000d10000c40000b60000a800009b00008d0000"
    "800000",
    // grey
    "000000ffffff",
    // gray
    "000000ffffff",
};

static uint32_t hex_byte(const char *text) {
    uint32_t byte = 0;
    for (int digit = 0; digit < 2; digit++) {
        byte = 16 * byte + (uint32_t)(text[digit] <= '9' ? text[digit] - '0' : text[digit] - 'a' + 10);
    }
    return byte;
}

void colormap_fill(Colormap colormap, Color colors[COLORMAP_SIZE + 1]) {
    const char *samples = SAMPLES[colormap];
    const size_t last = COLORMAP_SIZE - 1, gaps = strlen(samples) / 6 - 1;
    for (size_t step = 0; step <= last; step++) {
        const size_t gap = min_u64(step * gaps / last, gaps - 1), along = step * gaps - gap * last;
        uint8_t channels[3];
        for (size_t channel = 0; channel < 3; channel++) {
            const char *from = samples + 6 * gap + 2 * channel;
            channels[channel] =
                (uint8_t)((hex_byte(from) * (last - along) + hex_byte(from + 6) * along + last / 2) / last);
        }
        colors[step] = (Color){channels[0], channels[1], channels[2], 255};
    }
    colors[COLORMAP_SIZE] = (Color){255, 0, 255, 255};
}
